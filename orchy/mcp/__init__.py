"""The Model Context McpMethods. Internal, but for the two transports that `orchy` exports."""
