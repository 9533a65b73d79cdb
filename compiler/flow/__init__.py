"""One compile: the pipeline of passes, the routes through it, and the check that ends it."""
