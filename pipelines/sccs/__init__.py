"""The self-controlled case series design."""
