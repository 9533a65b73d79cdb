module signed_third(input signed [9:0] a, output signed [9:0] y);
  assign y = a / 3;
endmodule
