"""Index DICOM headers and decode pixels. Uncompressed files need only NumPy."""
