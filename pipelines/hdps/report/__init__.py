"""The hd-PS report."""
