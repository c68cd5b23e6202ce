"""Finds entries by their words, their meaning and their facts."""
