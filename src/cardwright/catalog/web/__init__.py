"""The catalog's pages: rendered on the server from the caller's desk, and usable without JavaScript."""
