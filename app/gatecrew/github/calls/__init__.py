"""The calls that make up `RepositoryApi`, one subject a file."""
