"""What the App reacts to: one file for each webhook event, and the commands."""
