"""Show the slice views, their tool bars and the lesion panel."""
