"""A user's own table, in whatever format it was saved."""
