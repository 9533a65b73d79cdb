module saturating_add(input [7:0] a, b, output [7:0] y);
  wire [8:0] s = a + b;
  assign y = s[8] ? 8'hff : s[7:0];
endmodule
