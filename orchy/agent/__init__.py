"""A tool-calling loop, and a client for OpenAI-compatible endpoints. Internal."""
