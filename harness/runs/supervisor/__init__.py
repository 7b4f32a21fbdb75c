"""The process that starts one agent, records what it does and ends it."""
