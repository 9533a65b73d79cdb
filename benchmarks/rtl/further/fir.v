module fir(input [7:0] a, b, c, d, e, output [11:0] y);
  assign y = (a + 4 * b + 6 * c + 4 * d + e) * 5 >> 3;
endmodule
