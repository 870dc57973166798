"""From fits to the rows of result tables."""
