"""Compute relative cerebral blood volume (rCBV) and signal recovery from DSC perfusion MRI."""
