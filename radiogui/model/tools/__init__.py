"""Implement the viewer's tools, in patient coordinates and independent of the GUI toolkit."""
