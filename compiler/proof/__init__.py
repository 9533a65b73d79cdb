"""The checker. It imports nothing from the passes, and takes a certificate as a hint only.

`kernel` is trusted, and `search` only proposes to it. `direct` has the methods that need no certificate.
"""
