"""What the host measures about a change."""
