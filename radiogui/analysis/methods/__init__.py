"""Provide the classification methods, one subpackage each, and their plugin interface."""
