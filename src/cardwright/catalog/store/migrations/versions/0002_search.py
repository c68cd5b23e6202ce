"""The search index. A released migration never changes."""

from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
OrderedText = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_index("entries_by_creation", "entries", ["created_at", "number"])
    op.create_index("entries_by_owner", "entries", ["owner", "folded_name", "number"])
    op.create_table(
        "search_texts",
        sa.Column("entry", Number, primary_key=True, autoincrement=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("weights", sa.Text, nullable=False),
    )
    op.create_table(
        "search_sources",
        sa.Column("entry", Number, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("skills", sa.JSON, nullable=False),
        sa.Column("passages", sa.JSON, nullable=False),
    )
    op.create_table(
        "search_facts",
        sa.Column("entry", Number, primary_key=True, autoincrement=False),
        sa.Column("kind", OrderedText, primary_key=True),
        sa.Column("value", OrderedText, primary_key=True),
        sa.Column("place", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("label", OrderedText, primary_key=True),
        sa.Index("search_facts_by_value", "kind", "value", "entry", "place"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "search_embedded",
        sa.Column("entry", Number, primary_key=True, autoincrement=False),
        sa.Column("model", OrderedText, nullable=False),
        sa.Column("tick", sa.BigInteger, nullable=False),
        sa.Index("search_embedded_by_model", "model", "tick"),
    )
    op.create_table(
        "search_vectors",
        sa.Column("entry", Number, primary_key=True, autoincrement=False),
        sa.Column("points", sa.LargeBinary, nullable=False),
        sa.Column("passages", sa.LargeBinary, nullable=False),
    )
    op.create_table("search_clock", sa.Column("tick", sa.BigInteger, nullable=False))
    op.execute("INSERT INTO search_clock VALUES (0)")
    if op.get_bind().dialect.name == "sqlite":
        op.execute("CREATE VIRTUAL TABLE search_words USING fts5(terms, tokenize=ascii, detail=none, columnsize=0)")
        return
    op.execute("CREATE TABLE search_words (entry bigint PRIMARY KEY, terms tsvector NOT NULL)")
    # Every search reads the whole pending list, which is 4 MB by default.
    op.execute("CREATE INDEX search_words_by_term ON search_words USING gin (terms) WITH (gin_pending_list_limit=128)")
    # A value belongs to one kind. Taking the two as independent, the planner would think every common value rare.
    op.execute("CREATE STATISTICS search_facts_pairs (mcv) ON kind, value FROM search_facts")
    op.execute("ALTER TABLE search_vectors ALTER passages SET STORAGE MAIN, ALTER points SET STORAGE MAIN")
    _use_pgvector_if_possible()


def _use_pgvector_if_possible() -> None:
    """The server may lack it, have one older than 0.7, or not let this role create it."""
    with suppress(sa.exc.DBAPIError), op.get_bind().begin_nested():
        op.execute("CREATE EXTENSION IF NOT EXISTS vector")
        op.execute("CREATE TABLE search_points (entry bigint NOT NULL, model text NOT NULL, point halfvec NOT NULL)")
        op.execute("CREATE INDEX search_points_by_entry ON search_points (entry)")
