"""Payload forms, JWS and keys: who signed which part of a card."""
