module quotient(input [7:0] a, b, output [7:0] y);
  assign y = a / (b | 8'd1);
endmodule
