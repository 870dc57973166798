"""From a study file and a database to result tables."""
