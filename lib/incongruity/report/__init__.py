"""Tables, figures and computed sentences for the notebooks."""
