"""Keep secret values from the environment out of records and logs."""

import os
import re
from typing import Any, TypeVar, cast

_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW(OR)?D|CREDENTIAL|API_?KEY|(^|_)(KEY|PAT|PASS|AUTH)$", re.I)
_SHORTEST = 8  # shorter values are flags and counts, and masking them would garble ordinary text

T = TypeVar("T")


def mask(value: T) -> T:
    """A string or any JSON value, with each secret replaced by the name of its variable."""
    secrets = [
        (secret, f"[masked {name}]")
        for name, secret in os.environ.items()
        if len(secret) >= _SHORTEST and _SECRET_NAME.search(name)
    ]
    secrets.sort(key=lambda pair: -len(pair[0]))  # one secret may contain another
    return cast(T, _masked(value, secrets)) if secrets else value


def _masked(value: Any, secrets: list[tuple[str, str]]) -> Any:
    if isinstance(value, str):
        for secret, label in secrets:
            value = value.replace(secret, label)
        return value
    if isinstance(value, dict):
        return {_masked(key, secrets): _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, secrets) for item in value]
    return value
