"""The repository that gz-ia runs in, and its configuration."""
