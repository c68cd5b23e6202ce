"""Entries, their revisions, the audit trail and access. A released migration never changes."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
OrderedText = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "entries",
        sa.Column("number", Number, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("source_key", sa.Text, nullable=False),
        sa.Column("source_url", sa.Text),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("contact", sa.Text, nullable=False),
        sa.Column("environment", sa.Text),
        sa.Column("classification", sa.Text, nullable=False),
        sa.Column("support_hours", sa.Text),
        sa.Column("supported_until", sa.Date),
        sa.Column("lifecycle", sa.Text, nullable=False),
        sa.Column("sunset", sa.Date),
        sa.Column("successor", sa.Text),
        sa.Column("reviewed", sa.Boolean, nullable=False),
        sa.Column("waiting", sa.Text),
        sa.Column("registered_by", sa.Text, nullable=False),
        sa.Column("submitted_by", sa.Text, nullable=False),
        sa.Column("latest", sa.Integer, nullable=False),
        sa.Column("served", sa.Integer),
        sa.Column("latest_digest", sa.Text, nullable=False),
        sa.Column("rejected_digest", sa.Text),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded_name", OrderedText, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("agent_version", sa.Text, nullable=False),
        sa.Column("skills", sa.JSON, nullable=False),
        sa.Column("tags", sa.JSON, nullable=False),
        sa.Column("content_digest", sa.Text, nullable=False),
        sa.Column("trust", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
        sa.Column("signer", sa.Text),
        sa.Column("proved_by", sa.Text, nullable=False),
        sa.Column("valid_until", sa.Double),
        sa.Column("withdrawn", sa.Text),
        sa.Column("drifted", sa.Boolean, nullable=False),
        sa.Column("health", sa.Text, nullable=False),
        sa.Column("health_detail", sa.Text),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("checked_at", sa.Double),
        sa.Column("due_at", sa.Double),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.UniqueConstraint("owner", "source_key", name="one_entry_for_a_source"),
        sa.Index("entries_by_name", "folded_name", "number"),
        sa.Index("entries_by_update", "updated_at", "number"),
        sa.Index("entries_by_due", "due_at"),
        sa.Index("entries_by_signer", "signer"),
        sa.Index("entries_by_waiting", "waiting"),
    )
    op.create_table(
        "entry_teams",
        sa.Column("entry", Number, sa.ForeignKey("entries.number"), primary_key=True),
        sa.Column("team", sa.Text, primary_key=True),
    )
    op.create_table(
        "revisions",
        sa.Column("entry", Number, sa.ForeignKey("entries.number"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("received_at", sa.Double, nullable=False),
        sa.Column("served_at", sa.Double),
        sa.Column("byte_digest", sa.Text, nullable=False),
        sa.Column("content_digest", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
        sa.Column("card", sa.JSON, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
        sa.Column("findings", sa.JSON, nullable=False),
        sa.Column("trust", sa.JSON, nullable=False),
        sa.Column("route", sa.JSON, nullable=False),
        sa.Column("headers", sa.JSON, nullable=False),
    )
    op.create_table(
        "audit",
        sa.Column("number", Number, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("entry", sa.Text),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.Index("audit_by_entry", "entry", "number"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("teams", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "sessions",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("token", sa.Text, sa.ForeignKey("tokens.id")),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("teams", sa.JSON, nullable=False),
        sa.Column("expires", sa.Double, nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("lane", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_table(
        "deliveries",
        sa.Column("event", Number, sa.ForeignKey("audit.number"), primary_key=True, autoincrement=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Index("deliveries_by_due", "due_at"),
    )
    op.create_table(
        "settings",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
    )
    _make_audit_append_only()


def _make_audit_append_only() -> None:
    refusal = "'the audit trail is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
        return
    op.execute(f"CREATE FUNCTION audit_refuse() RETURNS trigger AS $$BEGIN RAISE {refusal}; END$$ LANGUAGE plpgsql")
    op.execute(
        "CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION audit_refuse()"
    )
