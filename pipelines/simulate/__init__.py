"""Synthetic OMOP CDM v4 databases with known effects."""
