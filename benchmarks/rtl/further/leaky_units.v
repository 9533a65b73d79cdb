module leaky_units(input signed [5:0] a, b, c, output y);
  wire signed [13:0] s = 3 * a - 7 * b + c - 4, t = 5 * b - 2 * c + a, u = 6 * c - a - b;
  wire signed [15:0] p = s < 0 ? s : 8 * s, q = t < 0 ? t : 8 * t, r = u > 60 ? 60 : u;
  assign y = p - 2 * q + 3 * r >= 17;
endmodule
