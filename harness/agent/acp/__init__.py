"""The bridge: a process that speaks the Agent Client Protocol to an agent, and reports to the supervisor."""
