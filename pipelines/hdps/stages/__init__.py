"""The stages after `extract`, a module each."""
