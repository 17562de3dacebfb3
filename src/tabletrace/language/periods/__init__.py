"""The days, months, quarters and years that a question names."""
