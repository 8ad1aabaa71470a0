"""The one trainer, and the store of finished runs."""
