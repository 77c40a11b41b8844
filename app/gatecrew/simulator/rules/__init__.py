"""What GitHub allows, and what follows from it. The App and people go through the same rules."""
