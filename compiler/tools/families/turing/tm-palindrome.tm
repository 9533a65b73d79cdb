summary whether the n bits x read the same in both directions
steps (n + 1)(n + 2)/2
start take

# Erase the first symbol, and remember it.
take    0 -> carry0  _ R
take    1 -> carry1  _ R
take    _ -> accept

# Carry it to the end.
carry0  0 -> carry0  0 R
carry0  1 -> carry0  1 R
carry0  _ -> expect0 _ L
carry1  0 -> carry1  0 R
carry1  1 -> carry1  1 R
carry1  _ -> expect1 _ L

# The last symbol must match, unless the first was the only one.
expect0 0 -> back    _ L
expect0 1 -> reject
expect0 _ -> accept
expect1 1 -> back    _ L
expect1 0 -> reject
expect1 _ -> accept

back    0 -> back    0 L
back    1 -> back    1 L
back    _ -> take    _ R
