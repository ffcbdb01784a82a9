"""Benchmark each speed target against a peer implementation: ``python -m benchmarks``."""
