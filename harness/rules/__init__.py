"""Approval rules: allow, ask or deny a tool call. They look at the worktree, and change nothing."""
