"""A session's worktree: making it, taking snapshots of it, mending it and removing it."""
