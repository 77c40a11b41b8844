"""The files that `gatecrew init` puts in a checkout."""
