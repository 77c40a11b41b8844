"""gatecrew, measured beside its peers. docs/performance.md has the figures."""
