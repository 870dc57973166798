"""Measurements of the product through its commands."""
