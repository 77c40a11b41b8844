"""Metrics and traces. They hold names, counts and times, and never anyone's text."""
