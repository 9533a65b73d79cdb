module leap_year(input [11:0] n, output y);
  assign y = n % 4 == 0 && (n % 100 != 0 || n % 400 == 0);
endmodule
