"""Serves cards: signed, cacheable, and extended for each caller."""
