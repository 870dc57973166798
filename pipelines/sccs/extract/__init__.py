"""From the CDM to person-level Parquet: cases, their events, exposure windows and constant eras."""
