module signed_saturation(input signed [7:0] a, b, output reg signed [7:0] y);
  wire signed [8:0] s = a + b;
  always @* if (s > 127) y = 127; else if (s < -128) y = -128; else y = s;
endmodule
