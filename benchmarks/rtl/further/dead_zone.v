module dead_zone(input signed [9:0] x, output signed [9:0] y);
  assign y = x > 20 ? x - 20 : x < -20 ? x + 20 : 0;
endmodule
