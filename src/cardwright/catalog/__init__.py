"""A curated catalog of agents. Its client is the API; the rest is internal."""
