module sort4(input [7:0] a, b, c, d, output reg [7:0] p, q, r, s);
  reg [7:0] t;
  always @* begin
    p = a; q = b; r = c; s = d;
    if (p > q) begin t = p; p = q; q = t; end
    if (r > s) begin t = r; r = s; s = t; end
    if (p > r) begin t = p; p = r; r = t; end
    if (q > s) begin t = q; q = s; s = t; end
    if (q > r) begin t = q; q = r; r = t; end
  end
endmodule
