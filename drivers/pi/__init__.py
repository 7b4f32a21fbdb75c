"""The pi coding agent."""

from drivers.pi.launch import Pi

__all__ = ["Pi"]
