"""Export reports, DICOM objects and NIfTI files."""
