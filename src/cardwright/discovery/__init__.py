"""From a target to a card and the interface to call."""
