"""What all passes share on the way to a network: gadgets for gates, and flattening."""
