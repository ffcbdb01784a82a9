"""Provide estimators, their validation, and the classifiers fitted from them."""
