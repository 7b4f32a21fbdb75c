"""Move bytes to and from an agent, through pipes or a terminal."""
