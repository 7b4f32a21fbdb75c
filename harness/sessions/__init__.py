"""What is stored: records, event logs, worktrees and snapshots."""
