"""What pi needs in the strict sandbox."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from drivers import providers
from drivers.arguments import values_of
from drivers.interface import Intent
from drivers.native import items, table, text
from drivers.strict import PLACEHOLDER, Needs, files_in, key_from_command, read_table, through_gateway

_FILES = (
    *("settings.json", "mcp.json", "keybindings.json", "trust.json", "AGENTS.md", "SYSTEM.md"),
    *("APPEND_SYSTEM.md", "bin", "extensions", "prompts", "skills", "themes", "npm", "git"),
)


def needs(intent: Intent) -> Needs:
    env, home = intent.env, Path(intent.env.get("HOME", ""))
    folder = Path(os.path.expanduser(env.get("PI_CODING_AGENT_DIR") or home / ".pi/agent"))
    custom, logins = table(read_table(folder / "models.json"), "providers"), read_table(folder / "auth.json")
    prefix, slash, _ = (intent.model or "").partition("/")
    serving = [
        name
        for name in custom
        for model in items(custom, name, "models")
        if text(model, "id") == intent.model
    ]
    default = text(read_table(folder / "settings.json"), "defaultProvider")
    named = (*values_of(intent.args, "--provider"), *serving, slash and prefix, default)
    name = next(filter(None, named), None) or providers.only_provider("pi", [*custom, *logins], env)

    provider = table(custom, name)
    key = _resolved(text(logins, name, "key") or text(provider, "apiKey"), env)
    key = key or providers.key_in_variables(name, env)
    providers.require_key("pi", name, key, has_login=name in logins, is_custom="baseUrl" in provider)
    upstream = providers.base_url(name, text(provider, "baseUrl"), str(folder / "models.json"))
    if name == "anthropic" and "baseUrl" not in provider:  # its client adds this by itself
        upstream = upstream.removesuffix("/v1")
    headers = {header: _resolved(str(value), env) for header, value in provider.pop("headers", {}).items()}
    provider |= {"baseUrl": through_gateway(upstream), "apiKey": PLACEHOLDER}
    return Needs(
        upstream=upstream,
        key=key or None,
        headers=headers,
        env={"PI_OFFLINE": "1"},  # no looking for updates
        settings={
            **files_in(folder, ".pi/agent", *_FILES),
            **files_in(home / ".agents", ".agents", "skills"),
            ".pi/agent/models.json": {"providers": {name: provider}},
        },
        unneeded_hosts=("pi.dev", "*.pi.dev"),
    )


def _resolved(value: str, env: Mapping[str, str]) -> str:
    """pi takes `!command`, `$VARIABLE` or the text itself."""
    if value.startswith("!"):
        return key_from_command(value[1:])
    return re.sub(r"\$\{(\w+)}|\$(\w+)", lambda found: env.get(found[1] or found[2], ""), value)
