"""What opencode needs in the strict sandbox."""

import os
import re
from pathlib import Path
from typing import Any

from drivers import providers
from drivers.interface import Intent
from drivers.native import Json, items, parse, table, text
from drivers.strict import PLACEHOLDER, Needs, files_in, read_table, through_gateway

_FILES = (
    *("AGENTS.md", "tui.json", "package.json", "package-lock.json", "node_modules", "themes"),
    *(name + end for name in ("agent", "command", "plugin", "skill", "tool") for end in ("", "s")),
)


def needs(intent: Intent) -> Needs:
    env, home = intent.env, Path(intent.env.get("HOME", ""))
    folder = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "opencode")
    cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache", "opencode")
    logins = read_table(Path(env.get("XDG_DATA_HOME") or home / ".local/share", "opencode/auth.json"))
    files = [folder / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    files += [Path(env["OPENCODE_CONFIG"])] if os.path.isabs(env.get("OPENCODE_CONFIG", "")) else []
    config: Json = {}
    for layer in (*map(read_table, files), parse(env.get("OPENCODE_CONFIG_CONTENT", ""))):
        config = _merged(config, layer)

    def expanded(value: str) -> str:
        value = re.sub(r"\{env:(\w+)}", lambda found: env.get(found[1], ""), value)
        return re.sub(
            r"\{file:(.+?)}", lambda at: (folder / os.path.expanduser(at[1])).read_text().strip(), value
        )

    name = (intent.model or expanded(text(config, "model"))).partition("/")[0]
    name = name or providers.only_provider("opencode", [*table(config, "provider"), *logins], env)
    provider = table(config, "provider", name)
    options = table(provider, "options")
    configured = expanded(text(options, "baseURL")) or env.get(f"{name.upper()}_BASE_URL", "")
    key = expanded(text(options, "apiKey")) or text(logins, name, "key")
    key = key or providers.key_in_variables(name, env, items(provider, "env"))
    providers.require_key("opencode", name, key, has_login=name in logins, is_custom=bool(configured))
    listed = configured or text(read_table(cache / "models.json"), name, "api")
    upstream = providers.base_url(name, listed, f"provider.{name}.options.baseURL")
    headers = {header: expanded(str(value)) for header, value in options.pop("headers", {}).items()}
    options |= {"baseURL": through_gateway(upstream), "apiKey": PLACEHOLDER}
    config |= {"provider": {name: provider | {"options": options}}, "enabled_providers": [name]}
    return Needs(
        upstream=upstream,
        key=key or None,
        headers=headers,
        env={"OPENCODE_CONFIG_CONTENT": "", "OPENCODE_DISABLE_MODELS_FETCH": "1"},
        variables=("OPENCODE_DISABLE_*", "OPENCODE_EXPERIMENTAL*"),
        settings={
            **files_in(folder, ".config/opencode", *_FILES),
            **files_in(cache, ".cache/opencode", "models.json", "bin"),
            ".config/opencode/opencode.json": config,
        },
        unneeded_hosts=("opencode.ai", "*.opencode.ai", "models.dev"),
    )


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value) for key, value in above.items()}
    return above
