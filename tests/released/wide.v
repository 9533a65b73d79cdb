module wide(input [15:0] a, b, output [16:0] sum, output less);
  assign sum = a + b;
  assign less = a < b;
endmodule
