"""Supervise one agent process."""
