"""opencode."""

from drivers.opencode.launch import Opencode

__all__ = ["Opencode"]
