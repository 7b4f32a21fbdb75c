"""Ask a driver what its agent needs in the strict sandbox."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from drivers import Driver, Intent, Needs
from harness.core.errors import InputError
from harness.core.secrets import register
from harness.isolation.strict.without_keys import settings_file
from harness.rules.hosts import split_host
from harness.runs.catalog import driver_refusals


def needs_of(driver: Driver, intent: Intent) -> Needs | None:
    """Whatever would fail later, inside or at the gateway, is refused here."""
    try:
        with driver_refusals():
            needs = driver.needs(intent)
        if needs:
            _validate(needs)
    except (ValueError, OSError) as error:
        message = f"{driver.name} cannot be set up for the strict sandbox: {error}"
        raise InputError("config", message, "correct that, or use: --sandbox repo") from None
    if needs and needs.key:
        register("model key", needs.key)
    return needs


def _validate(needs: Needs) -> None:
    if needs.upstream:
        url = urlsplit(needs.upstream)
        if url.scheme not in ("http", "https") or "@" in url.netloc:
            raise ValueError("its base URL should start with https:// or http://, and hold no login")
        split_host(url.netloc)
    if not re.fullmatch(r"[!-~]*", needs.key or ""):
        raise ValueError("its key holds a character that no key has")
    for name, source in needs.settings.items():
        if isinstance(source, Path) and source.is_file():
            settings_file(name, source)
