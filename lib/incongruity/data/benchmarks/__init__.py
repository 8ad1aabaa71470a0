"""One reader per public benchmark, each for the layout of its release."""
