"""The strict sandbox: it starts with no file, variable or network, and adds what is needed."""
