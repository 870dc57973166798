"""From a CDM or ready tables to each database's patients and baseline codes."""
