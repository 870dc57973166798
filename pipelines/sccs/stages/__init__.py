"""The stages after `extract`, each of which fits or combines models and saves result tables."""
