"""Segment ROIs from seeds, and edit them morphologically."""
