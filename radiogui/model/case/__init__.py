"""Open, edit, load and save one patient."""
