"""Google's Antigravity CLI. Built from its changelog and from others' notes, and never run against it."""

from drivers.agy.launch import Agy

__all__ = ["Agy"]
