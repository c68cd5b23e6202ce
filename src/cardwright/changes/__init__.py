"""What changed between two cards, and whom that affects."""
