"""Use cases that span several areas."""
