// The CRC-8 and the length of the bytes that have come since the last reset.
module packet(input clock, reset, valid, input [7:0] data, output [7:0] crc, output [3:0] length);
  crc8 checksum(.clock(clock), .reset(reset), .enable(valid), .data(data), .crc(crc));
  counter #(.WIDTH(4)) bytes(.clock(clock), .reset(reset), .enable(valid), .count(length));
endmodule
