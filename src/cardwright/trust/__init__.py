"""The trust policy and its decisions."""
