"""The two papers' experiments on simulated data."""
