"""Determine the role, units and b-values of a series, in any file format."""
