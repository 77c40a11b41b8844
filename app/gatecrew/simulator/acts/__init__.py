"""What a `Person` can do with git and on pull requests."""
