"""Times and peak memory, beside the peers."""
