"""A microkernel for agent tools. Only the names exported here are public."""

from orchy.bus import EventBus

__all__ = ["EventBus"]
