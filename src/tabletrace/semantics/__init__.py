"""What the data means: inferred by SQL over all rows, and overruled by definitions."""
