"""Start, supervise and control one run of an agent."""
