"""A microkernel for agent tools."""
