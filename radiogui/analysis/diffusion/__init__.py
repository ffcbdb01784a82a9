"""Fit ADC and tensor maps to diffusion-weighted series."""
