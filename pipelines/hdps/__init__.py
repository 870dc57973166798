"""The high-dimensional propensity score design."""
