module square16(input [15:0] a, output [31:0] y);
  assign y = a * a;
endmodule
