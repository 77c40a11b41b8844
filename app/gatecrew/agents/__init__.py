"""Roles, prompts, tools and the model loop."""
