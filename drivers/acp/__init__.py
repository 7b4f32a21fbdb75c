"""Agents that speak the Agent Client Protocol, to a bridge process that reports through the hook command."""
