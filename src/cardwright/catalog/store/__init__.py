"""The catalog's database: its tables, its migrations and its transactions."""
