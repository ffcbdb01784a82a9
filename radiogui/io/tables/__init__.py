"""Read and write the tables that users type: cohorts, features and histories."""
