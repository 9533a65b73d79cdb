module equal_sums(input [15:0] a, b, c, d, output y);
  assign y = {2'b0, a} + 3 * b == {2'b0, c} + d;
endmodule
