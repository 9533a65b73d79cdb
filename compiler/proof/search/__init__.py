"""The untrusted part of a proof: it proposes, and the kernel checks. A fault here can only leave a proof undecided."""
