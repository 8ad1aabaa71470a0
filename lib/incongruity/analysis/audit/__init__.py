"""How a dataset gives its label away. No rule here is written for any one dataset."""
