"""The command line: options, progress, messages and exit codes."""
