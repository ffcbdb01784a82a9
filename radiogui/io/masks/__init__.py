"""Read masks from NIfTI, NRRD, DICOM SEG and RTSTRUCT."""
