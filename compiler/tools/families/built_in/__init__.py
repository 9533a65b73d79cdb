"""The built-in families: what each computes, its circuit, and the nets that a probe can look for."""
