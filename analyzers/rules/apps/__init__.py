"""Errors that applications log when they cannot start, log in or keep running."""
