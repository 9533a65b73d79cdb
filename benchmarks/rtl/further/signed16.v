module signed16(input signed [15:0] a, b, output signed [31:0] y);
  assign y = a * b;
endmodule
