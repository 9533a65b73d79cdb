module cube(input [6:0] x, output [20:0] y);
  assign y = x * x * x;
endmodule
