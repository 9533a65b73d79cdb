module in_box(input [11:0] x, y, l, r, t, b, output hit);
  assign hit = x >= l && x < r && y >= t && y < b;
endmodule
