"""Pretrained text and image encoders, live or cached on disk."""
