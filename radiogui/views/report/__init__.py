"""Preview and export the report."""
