"""Locate anatomy through the brain template."""
