"""The methods that need no certificate. Each is trusted in a proof whose verdict names it."""
