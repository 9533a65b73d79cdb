module modular_sum(input [11:0] a, b, output [11:0] y);
  wire [12:0] s = a + b;
  assign y = s >= 3329 ? s - 3329 : s;
endmodule
