summary whether an odd number of the n bits x are 1
steps n + 1
start even

even 0 -> even 0 R
even 1 -> odd  1 R
even _ -> reject

odd  0 -> odd  0 R
odd  1 -> even 1 R
odd  _ -> accept
