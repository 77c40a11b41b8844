"""The pure core: entries, workflows, the fold and what follows from it."""
