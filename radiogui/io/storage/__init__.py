"""Store cases, cohorts, classifiers and settings in versioned formats."""
