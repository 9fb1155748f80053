"""One narrow door to each outside system."""
