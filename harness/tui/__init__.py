"""The dashboard: the same use cases as the command line, on one screen. All of it is internal."""
