"""Run batches and training over a cohort."""
