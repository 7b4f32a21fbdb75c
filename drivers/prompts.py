"""Get a prompt to the model intact, whatever it starts with and however long it is."""

from pathlib import Path

from drivers.interface import Intent

PROMPT_FILE = "prompt.md"
PLAIN_PREFIX = "Request: "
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


def literal(prompt: str) -> str:
    """For an agent's terminal, which trims spaces and then obeys a leading `/`, `!` or `@` itself."""
    lead = PLAIN_PREFIX if prompt.lstrip().startswith(("/", "!", "@")) else ""
    # A last word that starts with @ or $ would open a menu, which then takes the Enter key.
    return f"{lead}{prompt} "


def opening_prompt(intent: Intent) -> tuple[list[str], dict[str, str]]:
    """The argument, if any, that starts an interactive agent on the prompt; and the files it needs."""
    if not (intent.interactive and intent.prompt):
        return [], {}
    argument, files = prompt_argument(intent, intent.prompt)
    return [literal(argument)], files


def piped_prompt(intent: Intent, *, before_slash: str = "") -> str | None:
    """For a headless agent's stdin, with whatever keeps that agent from running `/name` as a command."""
    prompt = intent.prompt or ""
    lead = before_slash if prompt.lstrip().startswith("/") else ""
    return None if intent.interactive else lead + prompt
