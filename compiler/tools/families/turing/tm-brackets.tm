summary whether the n bits x are balanced brackets, where 0 opens and 1 closes
# Pairs at distance d cost 2d steps, and their distances total at most n^2/4. Two sweeps cost 2n + 2 more.
steps n^2/2 + 2n + 2
start scan

# Find the next closing bracket, and cross it out.
scan  0 -> scan  0 R
scan  X -> scan  X R
scan  1 -> match X L
scan  _ -> check _ L

# Cross out the nearest opening bracket before it.
match X -> match X L
match 0 -> scan  X R
match _ -> reject

# At the end, none may be left open.
check X -> check X L
check 0 -> reject
check _ -> accept
