"""OpenAI's Codex CLI."""

from drivers.codex.launch import Codex

__all__ = ["Codex"]
