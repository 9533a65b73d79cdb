module majority_count(input [30:0] v, output y);
  integer i;
  reg [4:0] n;
  always @* begin
    n = 0;
    for (i = 0; i < 31; i = i + 1) n = n + v[i];
  end
  assign y = n > 15;
endmodule
