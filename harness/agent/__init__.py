"""The built-in agent. Its loop and its model client are in orchy."""
