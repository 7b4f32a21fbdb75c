"""Shorten a conversation that no longer fits the model's context."""

import json

from orchy.agent.messages import Message

DROPPED = "[this result was dropped, because the context was full]"
CUT = "\n[the rest was cut, because the context was full]"
_WORTH_CUTTING = 400  # characters


def shortened(history: list[Message]) -> list[Message] | None:
    """A smaller history, or None if nothing more can go. The latest prompt always stays whole.

    Only the server can count tokens, so each step is modest and the caller tries again.
    """
    return _without_old_results(history) or _with_longest_halved(history) or _without_old_turns(history)


def _without_old_results(history: list[Message]) -> list[Message] | None:
    """These go first, since a tool can give them again. The model has yet to read the last ones."""
    shorter, excess = list(history), _size(history) // 4
    for index, message in enumerate(history[: _latest(history, "user", "assistant")]):
        if excess > 0 and message["role"] == "tool" and len(message["content"]) > len(DROPPED):
            shorter[index] = {**message, "content": DROPPED}
            excess -= _size(message) - _size(shorter[index])
    return shorter if shorter != history else None


def _with_longest_halved(history: list[Message]) -> list[Message] | None:
    """For text that takes up much of the room by itself, such as a large file that was just read."""
    prompt = _latest(history, "user")
    texts = {index: message["content"] or "" for index, message in enumerate(history) if index != prompt}
    longest = max(texts, key=lambda index: len(texts[index]), default=prompt)
    text = texts.get(longest, "")
    if len(text) <= max(_WORTH_CUTTING, _size([history[turn] for turn in _old_turns(history)]) // 4):
        return None
    halved = history[longest].copy()
    halved["content"] = text[: len(text) // 2] + CUT
    return [*history[:longest], halved, *history[longest + 1 :]]


def _without_old_turns(history: list[Message]) -> list[Message] | None:
    gone, excess = set[int](), _size(history) // 4
    for index in _old_turns(history):
        if excess <= 0 and history[index]["role"] != "tool":  # servers refuse a result without its call
            break
        gone.add(index)
        excess -= _size(history[index])
    return [message for index, message in enumerate(history) if index not in gone] if gone else None


def _old_turns(history: list[Message]) -> list[int]:
    """All but the task, the latest prompt, and the calls whose results are about to be read."""
    prompt = _latest(history, "user")
    return [index for index in range(1, _latest(history, "user", "assistant")) if index != prompt]


def _latest(history: list[Message], *roles: str) -> int:
    return max(index for index, message in enumerate(history) if message["role"] in roles)


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))
