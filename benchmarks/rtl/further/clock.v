module clock(input [16:0] t, output [5:0] h, m, s);
  assign h = t / 3600, m = t % 3600 / 60, s = t % 60;
endmodule
