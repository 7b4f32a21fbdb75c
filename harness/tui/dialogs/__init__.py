"""Questions, forms and the help."""
