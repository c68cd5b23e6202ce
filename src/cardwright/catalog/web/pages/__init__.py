"""The routes, one module for each job that a person comes to do."""
