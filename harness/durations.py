"""A built-in agent of the first release imports this when it first runs git, also after an upgrade."""

from harness.core.text import parse_duration

__all__ = ["parse_duration"]
