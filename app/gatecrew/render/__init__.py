"""Entries and views as Markdown."""
