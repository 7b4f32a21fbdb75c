"""Look at a session's work and bring it into the human's checkout."""
