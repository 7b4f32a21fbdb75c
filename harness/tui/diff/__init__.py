"""The diff pane, where work is reviewed."""
