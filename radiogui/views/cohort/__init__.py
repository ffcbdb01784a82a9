"""Edit cohorts of confirmed cases, and train classifiers on them."""
