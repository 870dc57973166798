"""The case series' report."""
