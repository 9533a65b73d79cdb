module lcg(input [15:0] x, output [15:0] y);
  assign y = x * 25173 + 13849;
endmodule
