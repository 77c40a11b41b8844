"""The crew for an IDE, over MCP: its own model plays each role, and the host does the rest."""
