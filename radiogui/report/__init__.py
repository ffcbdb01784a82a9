"""Render a finished reading as a PDF."""
