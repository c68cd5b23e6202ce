"""How near in meaning entries are to one query."""

from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from cardwright.catalog.search.model import Model
from cardwright.catalog.search.neighbours import Neighbours
from cardwright.catalog.search.tables import among, embedded, vectors
from cardwright.catalog.search.text import storable
from cardwright.catalog.search.vectors import unpacked
from cardwright.catalog.store.tables import entries

FLOOR = 0.25
"""The least cosine similarity at which an entry that shares no word with the query is a result."""


class Meaning:
    def __init__(self, connection: sa.Connection, model: Model, neighbours: Neighbours, text: str) -> None:
        self._connection, self._model = connection, model
        # Rounded as pgvector rounds it, so that both databases agree.
        self._vector = model.embed([storable(text)])[0].astype(np.float16).astype(np.float32)
        self._of_passages: dict[int, list[float]] = {}
        self.floor = FLOOR
        self.near = neighbours.near(connection, self._vector, self.floor)
        self.is_current = sa.exists().where(embedded.c.entry == entries.c.number, embedded.c.model == model.key)

    def matching(self) -> sa.Select[int]:
        is_near = among(self._connection, embedded.c.entry, self.near)
        return sa.select(embedded.c.entry).where(is_near, embedded.c.model.concat("") == self._model.key)

    def similarities(self, numbers: Iterable[int]) -> dict[int, float]:
        """That of the nearest passage, for each of the entries that has vectors."""
        chosen = sa.select(vectors.c.entry, embedded.c.model, vectors.c.passages)
        chosen = chosen.join(embedded, embedded.c.entry == vectors.c.entry)
        rows = self._connection.execute(chosen.where(among(self._connection, vectors.c.entry, numbers))).all()
        found = {
            entry: np.einsum("ij,j->i", unpacked(passages, self._model.width), self._vector).tolist()
            for entry, model, passages in rows
            if model == self._model.key
        }
        self._of_passages |= found
        return {entry: max(each) for entry, each in found.items()}

    def of_skill(self, entry: int, place: int) -> float:
        if entry not in self._of_passages:
            self.similarities([entry])
        of_skills = self._of_passages.setdefault(entry, [])[1:]
        return of_skills[place] if place < len(of_skills) else 0
