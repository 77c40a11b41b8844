"""Moves a run forward. It knows neither GitHub nor the queues."""
