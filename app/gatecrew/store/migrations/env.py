"""Alembic runs this, on the connection that `Database` gives it."""

from alembic import context

from gatecrew.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True
)
with context.begin_transaction():
    context.run_migrations()
