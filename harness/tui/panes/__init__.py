"""What is shown of the selected session. Each pane is a function from a session to lines."""
