module determinant_sign(input signed [7:0] a, b, c, d, output y);
  assign y = a * d - b * c > 0;
endmodule
