module small_product(input [2:0] a, b, output [5:0] y);
  assign y = a * b;
endmodule
