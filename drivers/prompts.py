"""Prompts that are too long for a command line."""

from pathlib import Path

from drivers.interface import Intent

PROMPT_FILE = "prompt.md"
LONGEST_ARGUMENT = 100_000  # bytes; Linux takes 128 KiB in one argument


def fits_in_argument(prompt: str) -> bool:
    return "\0" not in prompt and len(prompt.encode(errors="replace")) <= LONGEST_ARGUMENT


def prompt_path(intent: Intent) -> Path:
    return intent.private_dir / PROMPT_FILE


def prompt_argument(intent: Intent, prompt: str) -> tuple[str, dict[str, str]]:
    """The prompt itself, or else a pointer to it; and the files that the launch must write."""
    if fits_in_argument(prompt):
        return prompt, {}
    pointer = f"My request is in the file {prompt_path(intent)} . Read all of it, then carry it out."
    return pointer, {PROMPT_FILE: prompt}
