"""Toolkits: instructions, skills, tools and memory that every agent gets in the same way."""
