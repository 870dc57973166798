"""Runs a study's stages, each only when it is out of date, and publishes their results."""
