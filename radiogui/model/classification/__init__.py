"""Build method inputs, run methods, and manage the classifier library."""
