module dot_product(input [5:0] a, b, c, d, e, f, output [13:0] y);
  assign y = a * b + c * d + e * f;
endmodule
