"""The sandbox's own git directory, and how its commits reach the repository."""
