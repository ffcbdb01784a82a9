"""Brain extraction and lesion detection without a seed. See docs/reference/processing.md."""
