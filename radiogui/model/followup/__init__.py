"""Measure lesions over time and assess response."""
