// A byte a cycle, by the polynomial x^8 + x^2 + x + 1.
module crc8(input clock, reset, enable, input [7:0] data, output reg [7:0] crc);
  reg [7:0] next;
  integer i;

  always @* begin
    next = crc ^ data;
    for (i = 0; i < 8; i = i + 1)
      next = {next[6:0], 1'b0} ^ (next[7] ? 8'h07 : 8'h00);
  end

  always @(posedge clock)
    if (reset) crc <= 0;
    else if (enable) crc <= next;
endmodule
