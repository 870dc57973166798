"""Every CDM version and source, shown as the same few typed tables."""
