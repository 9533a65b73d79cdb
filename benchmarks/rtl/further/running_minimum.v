module running_minimum(input [59:0] v, output reg [9:0] y);
  integer i;
  always @* begin
    y = v[9:0];
    for (i = 1; i < 6; i = i + 1) if (v[10*i +: 10] <= y) y = v[10*i +: 10];
  end
endmodule
