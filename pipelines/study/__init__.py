"""The study file: reading it, and the keys that every design has."""
