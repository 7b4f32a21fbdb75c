"""Where the user's own pip and npm settings say that packages come from."""

import configparser
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from harness.core.errors import InputError
from harness.core.files import user_config_dir
from harness.core.secrets import without_credentials
from harness.core.text import decode
from harness.rules.hosts import rule_for_host, split_host

_PIP_KEYS = ("index-url", "extra-index-url", "trusted-host", "cert")
_VARIABLES = re.compile(r"(?i)PIP_(EXTRA_)?INDEX_URL|npm_config_(@.+:)?registry")


def pip_settings() -> dict[str, str]:
    files = [
        Path("/etc/pip.conf"),
        Path.home() / ".pip/pip.conf",
        user_config_dir().with_name("pip") / "pip.conf",
    ]
    parser = configparser.RawConfigParser(strict=False)
    for path in (*files, Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))):
        with suppress(configparser.Error):
            parser.read_string(_read(path))
    found = [pair for name in ("global", "install") if name in parser for pair in parser.items(name)]
    spelled = {key.replace("_", "-"): " ".join(without_credentials(value).split()) for key, value in found}
    return {key: value for key, value in spelled.items() if key in _PIP_KEYS}


def npm_settings() -> dict[str, str]:
    named = os.environ.get("npm_config_userconfig") or os.environ.get("NPM_CONFIG_USERCONFIG")  # noqa: SIM112
    text = _read(Path(named or Path.home() / ".npmrc"))
    found = re.findall(r"(?m)^\s*((?:@[\w.-]+:)?registry|cafile)\s*=\s*[\"']?([^\s\"']+)", text)
    return {key: without_credentials(value) for key, value in found}


def registry_rules() -> list[str]:
    """A rule for each host that those settings name."""
    variables = [value for name, value in os.environ.items() if _VARIABLES.fullmatch(name)]
    rules = []
    for word in " ".join([*variables, *pip_settings().values(), *npm_settings().values()]).split():
        with suppress(ValueError):
            if (url := urlsplit(without_credentials(word))).scheme in ("http", "https"):
                host, port = split_host(url.netloc)
                rules.append(rule_for_host(host, port or 443))
    return list(dict.fromkeys(rules))


def _read(path: Path) -> str:
    with suppress(OSError, InputError):
        return decode(path.read_bytes(), str(path))
    return ""
