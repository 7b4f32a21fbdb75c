"""GitHub's REST API: a thin client and the use cases on it."""
