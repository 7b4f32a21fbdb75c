"""What the dashboard knows of the sessions, and the threads that keep it current."""
