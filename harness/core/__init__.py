"""Plumbing that knows nothing of git or of sessions: errors, files, text and platforms."""
