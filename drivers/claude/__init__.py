"""Claude Code."""

from drivers.claude.launch import Claude

__all__ = ["Claude"]
