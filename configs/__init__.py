"""Runnable studies: the demo's and the papers'."""
