module average(input [9:0] a, b, c, output [9:0] y);
  assign y = (a + b + c + 1) / 3;
endmodule
