"""Numbers computed from saved predictions."""
