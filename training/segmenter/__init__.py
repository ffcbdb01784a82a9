"""Train and validate the seeded segmenter."""
