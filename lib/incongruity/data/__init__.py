"""Files to one corpus table, and that table to splits."""
