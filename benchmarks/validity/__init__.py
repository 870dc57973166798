"""Bias, coverage and error rates over many seeds."""
