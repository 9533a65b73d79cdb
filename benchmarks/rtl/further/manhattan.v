module manhattan(input [9:0] a, b, c, d, input [10:0] r, output y);
  wire signed [10:0] p = a - b, q = c - d;
  wire [10:0] u = p < 0 ? -p : p, v = q[10] ? -q : q;
  assign y = u + v <= r;
endmodule
