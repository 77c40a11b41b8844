"""After the merge: deploying it, verifying it, rolling it back, and auditing what runs."""
