"""Read and write NIfTI images and directories of them."""
