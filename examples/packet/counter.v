module counter #(parameter WIDTH = 8) (input clock, reset, enable, output reg [WIDTH-1:0] count);
  always @(posedge clock)
    if (reset) count <= 0;
    else if (enable) count <= count + 1;
endmodule
