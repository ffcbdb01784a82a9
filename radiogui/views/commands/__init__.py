"""Bind the action table to menus and shortcuts."""
