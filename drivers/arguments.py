"""Refuse what would undo a run's mode or hide the run from its supervisor."""

from collections.abc import Iterable

from drivers.interface import Intent, Unsupported

_REASONS = {
    "mode": ("could undo {mode} mode", "choose what the agent may do with --mode"),
    "place": ("would take the agent out of its session", "to continue a conversation: gz-ia session resume"),
    "events": ("would hide the run from gz-ia", "gz-ia has its own --prompt, --headless and --detach"),
}


def refuse_arguments(intent: Intent, *, mode: str = "", place: str = "", events: str = "") -> None:
    """Each keyword lists, with spaces between them, the arguments that are refused for that reason."""
    for reason, names in {"mode": mode, "place": place, "events": f"-- {events}"}.items():
        for argument in intent.args:
            if any(spells(argument, name) for name in names.split()):
                raise refusal(intent, argument, reason)


def refusal(intent: Intent, argument: str, reason: str = "mode") -> Unsupported:
    what, hint = _REASONS[reason]
    return Unsupported(f"the argument {argument} {what.format(mode=intent.mode)}", "leave it out", hint)


def refuse_variables(intent: Intent, *names: str) -> None:
    for name in names:
        if intent.env.get(name, "").lower() not in ("", "0", "false"):
            raise Unsupported(
                f"{name} is set, which turns off the hooks that {intent.mode} mode needs", f"unset {name}"
            )


def spells(argument: str, name: str) -> bool:
    """Whether an argument is that flag: bare, with `=value`, or for a short one with more attached."""
    if len(name) == 2 and name[0] == "-" and name != "--":
        return argument.startswith(name)
    return argument == name or (name.startswith("-") and argument.startswith(f"{name}="))


def values_of(arguments: tuple[str, ...], *names: str) -> Iterable[str]:
    """The value given at each use of a flag."""
    for argument, following in zip(arguments, (*arguments[1:], ""), strict=False):
        for name in names:
            if spells(argument, name):
                yield argument.removeprefix(name).removeprefix("=") or following


def option(name: str, value: str | None) -> list[str]:
    """Joined, so that a value that starts with a dash is not taken for a flag."""
    return [f"{name}={value}"] if value else []
