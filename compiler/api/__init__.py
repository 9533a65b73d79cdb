"""What users hold and call: the network, its builder, and running it on their values."""
