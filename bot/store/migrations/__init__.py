"""Alembic's migrations. `script/migration` drafts the next one."""
