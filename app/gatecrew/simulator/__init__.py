"""GitHub and a scripted model on loopback, for the tests and the demo."""
