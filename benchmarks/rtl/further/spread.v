module spread(input signed [9:0] a, b, c, d, e, output [9:0] y);
  function signed [9:0] hi(input signed [9:0] p, q); hi = p >= q ? p : q; endfunction
  function signed [9:0] lo(input signed [9:0] p, q); lo = p >= q ? q : p; endfunction
  assign y = hi(hi(hi(a, b), hi(c, d)), e) - lo(lo(lo(a, b), lo(c, d)), e);
endmodule
