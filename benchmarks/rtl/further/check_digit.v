module check_digit(input [3:0] a, b, c, d, e, f, g, h, output [3:0] y);
  assign y = (a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h) % 11;
endmodule
