module requantise(input signed [7:0] a, b, c, output signed [7:0] y);
  wire signed [17:0] s = a * 37 - b * 91 + c * 12 + 16;
  wire signed [17:0] t = s >>> 5;
  assign y = t > 127 ? 127 : t < -128 ? -128 : t;
endmodule
