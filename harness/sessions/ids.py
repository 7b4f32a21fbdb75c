"""Validate the id of a new session, or generate one."""

import itertools
import os
import re
import unicodedata
from collections.abc import Collection

from harness.core.errors import InputError
from harness.sessions.paths import is_valid_id

_WORDS, _LONGEST_WORD = 3, 18  # which leaves room for a suffix
_NOT_WORDS = r"\[masked [^]]*]|\w+://\S+"  # a secret, or an address
_FILLER = "a|an|the|to|of|in|on|for|and|or|with|that|this|is|it|i|we|you|my|our|can|could|please"


def validate_id(name: str) -> str:
    if not is_valid_id(name):
        tidy = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:64]
        raise InputError(
            "invalid_name",
            f"{name!r} cannot name a session",
            "use up to 64 lower-case letters, digits, - and _, and do not start with -",
            *([f"for example: --name {tidy}"] if tidy else []),
        )
    return name


def validate_group(name: str) -> str:
    if not is_valid_id(name):
        raise InputError(
            "invalid_name",
            f"{name!r} cannot name a group",
            "use up to 64 lower-case letters, digits, - and _, and do not start with -",
        )
    return name


def _name_from_task(masked: str) -> str:
    """Its first words, such as `fix-login-redirect`. Empty if it has none that an id can hold."""
    text = re.sub(_NOT_WORDS, " ", masked[:2000])
    text = re.sub(r"['’\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
    words = (word for word in re.findall(r"[^\W_]+", text) if word.isascii() and len(word) <= _LONGEST_WORD)
    return "-".join([word for word in words if not re.fullmatch(_FILLER, word)][:_WORDS])


def generate_id(masked_task: str | None, taken: Collection[str]) -> str:
    name = _name_from_task(masked_task or "")
    candidates = (
        (f"{name}-{n}" if n > 1 else name) if name else os.urandom(3).hex() for n in itertools.count(1)
    )
    return next(candidate for candidate in candidates if candidate not in taken)
