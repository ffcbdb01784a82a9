"""Define the NIfTI file suffixes for modules that must not import nibabel."""

NIFTI_SUFFIXES = (".nii", ".nii.gz")
