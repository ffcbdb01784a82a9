"""Resampling, slicing, contours and connected components."""
