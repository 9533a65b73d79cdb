module wide_compare(input [31:0] a, b, c, output y);
  assign y = {1'b0, a} + b > c;
endmodule
