"""The keys of a case-series study."""
