"""The user's variables and settings as a strict sandbox gets them: with no key, token or password."""

import json
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from drivers.strict import PLACEHOLDER, read_table
from harness.core.secrets import SHORTEST, has_secret_name, without_credentials
from harness.git.config import Entry

CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("PIP_CERT", "GIT_SSL_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE"),
)
_VARIABLES = (
    *("PATH", "HOME", "PWD", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE", "LC_*", "CI", "EMAIL"),
    *("TERM", "TERM_PROGRAM*", "COLORTERM", "COLORFGBG", "NO_COLOR", "FORCE_COLOR", "EDITOR", "VISUAL"),
    *("GZ_IA_SESSION", "GZ_IA_RUN", "GZ_IA_PORT", "GZ_IA_WORKTREE", "GZ_IA_CHECKOUT"),
    *("GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CEILING_DIRECTORIES", "GIT_EDITOR"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT", "PYTHONPATH", "NODE_PATH", "GOROOT"),
    *("PYENV_*", "RBENV_*", "NVM_*", "ASDF_*", "VOLTA_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"),
    *("PIP_*INDEX_URL", "PIP_TRUSTED_HOST", "UV_*INDEX", "UV_*INDEX_URL", "GOPROXY"),
    *("npm_config_*registry", "NPM_CONFIG_*REGISTRY", "npm_config_offline", *CERTIFICATES),
)
_GIT_SECTIONS = (
    *("core", "extensions", "user", "author", "committer", "init", "index", "feature", "safe", "protocol"),
    *("remote", "branch", "submodule", "filter", "lfs", "diff", "merge", "rebase", "rerere", "apply"),
    *("commit", "pull", "fetch", "status", "log", "color", "i18n"),
)
# Signing needs a key, and the only proxy is ours.
_GIT_NAMES = re.compile("token|secret|pass|key|auth$|header|cookie|gpgsign|proxy|sshcommand")
_NAMES_A_VARIABLE = re.compile(r"(?i)env_?(key|var)$")
_SECRET_WORD = re.compile(r"(?i)(?:token|secret|password|api[-_]?key|authorization)[\w-]*")
_SECRET_IN_TEXT = re.compile(
    rf"(?i)({_SECRET_WORD.pattern[4:]}(?:=|: ?)(?:bearer )?|bearer )[\w.~+/=-]{{8,}}"
)


def allowed_variables(
    env: Mapping[str, str], patterns: Iterable[str], named: Iterable[str]
) -> dict[str, str]:
    """`patterns` add to the usual ones. Only what the user has `named` passes even if it is a secret."""
    patterns, named = (*_VARIABLES, *patterns), tuple(named)
    allowed = {
        name: without_credentials(value)
        for name, value in env.items()
        if _matches(name, patterns) and not _is_secret(name, value)
    }
    return allowed | {name: value for name, value in env.items() if _matches(name, named)}


def git_settings(entries: Iterable[Entry]) -> list[Entry]:
    return [
        (without_credentials(key), _text(value))
        for key, value in entries
        if key.partition(".")[0] in _GIT_SECTIONS and not _GIT_NAMES.search(key.rpartition(".")[2])
    ]


def settings_file(name: str, source: Path | dict[str, Any]) -> bytes:
    """A table keeps its shape, since an agent may refuse one that lacks a field."""
    if isinstance(source, Path) and not name.endswith((".json", ".jsonc", ".toml")):
        return source.read_bytes()
    table = without_keys(read_table(source) if isinstance(source, Path) else source)
    if not name.endswith(".toml"):
        return json.dumps(table, indent=1).encode()
    import tomlkit

    return tomlkit.dumps(table).encode()


def without_keys(value: Any, name: str = "", *, is_header: bool = False) -> Any:
    if isinstance(value, dict):
        headers = name.lower().endswith("headers")
        return {key: without_keys(item, key, is_header=headers) for key, item in value.items()}
    if isinstance(value, list):  # in a command line, a flag names the word after it
        flags = [word if str(word).startswith("-") else "" for word in value]
        return [without_keys(item, flag) for flag, item in zip(["", *flags], value, strict=False)]
    if not isinstance(value, str):
        return value
    return PLACEHOLDER if is_header or _is_secret(name, value) else _text(value)


def _is_secret(name: str, value: str) -> bool:
    named = has_secret_name(name.replace("-", "_")) or _SECRET_WORD.search(name)
    return bool(named) and len(value) >= SHORTEST and not _NAMES_A_VARIABLE.search(name)


def _text(text: str) -> str:
    return _SECRET_IN_TEXT.sub(rf"\1{PLACEHOLDER}", without_credentials(text))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    # Compiling every pattern would delay each start.
    return any(name.startswith(each.partition("*")[0]) and fnmatchcase(name, each) for each in patterns)
