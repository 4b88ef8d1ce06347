"""Record flaky checks."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "flaky_checks",
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("head", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("repository", sa.String(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("subject", "head", "name"),
    )
    op.create_index(op.f("ix_flaky_checks_at"), "flaky_checks", ["at"], unique=False)
    op.create_index("flaky_checks_by_repository", "flaky_checks", ["repository", "at"])
