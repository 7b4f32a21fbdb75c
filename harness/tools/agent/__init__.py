"""The built-in agent: its tools, its endpoint, and its life inside a session."""
