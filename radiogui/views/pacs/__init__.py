"""Provide dialogs for PACS query, retrieve and store."""
