"""Compute radiomic features of an image within an ROI."""
