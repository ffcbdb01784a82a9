"""Provide widgets and dialogs that several screens share."""
