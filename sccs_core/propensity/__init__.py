"""The high-dimensional propensity score on arrays: selection, the score, adjustment, balance and resampling."""
