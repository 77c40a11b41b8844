"""GitHub's JSON for each thing that it knows, as REST and the webhooks give it."""
