"""The Model Context Protocol. Internal, but for the two transports that `orchy` exports."""
