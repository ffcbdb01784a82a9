"""Show the question panels and the classifier library."""
