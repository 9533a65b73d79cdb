module blend(input [7:0] a, b, t, output [7:0] y);
  assign y = (a * t + b * (255 - t)) >> 8;
endmodule
