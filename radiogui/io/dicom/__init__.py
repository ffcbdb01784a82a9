"""Read and write DICOM. Indexing and uncompressed pixels need only NumPy."""
