module alu(input [7:0] a, b, c, input [1:0] op, output reg [8:0] y);
  always @* case (op)
    0: y = a + b;
    1: y = a + c;
    2: y = b + c;
    3: y = a + 1;
  endcase
endmodule
