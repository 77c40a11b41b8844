"""The GitHub client, and the publisher that makes GitHub show a run."""
