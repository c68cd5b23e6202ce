"""The 1.0 card, the older generations, and the ways between them."""
