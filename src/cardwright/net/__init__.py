"""Outbound connections: where they may go, and what they may carry."""
