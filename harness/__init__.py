"""The gz-ia application. Everything in this package is internal: scripts use the command line."""

__version__ = "0.1.0"
