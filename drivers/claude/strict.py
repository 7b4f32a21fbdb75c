"""What Claude Code needs in the strict sandbox."""

from pathlib import Path

from drivers.claude.home import config_folder
from drivers.interface import Intent, Unsupported
from drivers.native import Json, table, text
from drivers.strict import PLACEHOLDER, Needs, files_in, key_from_command, read_table, through_gateway

_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_OURS = (*_KEYS, "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_FILES = ("CLAUDE.md", "keybindings.json", "agents", "commands", "hooks", "output-styles", "rules", "skills")


def needs(intent: Intent) -> Needs:
    folder = config_folder(intent)
    settings = read_table(folder / "settings.json")
    state = read_table((folder if intent.env.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json")
    env = {**intent.env, **{name: str(value) for name, value in table(settings, "env").items()}}
    if cloud := next((name for name in _CLOUDS if env.get(name, "") not in ("", "0", "false")), None):
        raise Unsupported(
            f"{cloud} is set, and a cloud's login cannot be kept outside the strict sandbox",
            "use ANTHROPIC_API_KEY, or --sandbox repo",
        )
    variable, key = _key(env, settings, state)
    upstream = env.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    headers = (line.partition(":") for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
    # The rest of this file is about the user's account and other projects.
    here = {path: found for path, found in table(state, "projects").items() if _is_around(intent, path)}
    state = {
        name: value
        for name, value in state.items()
        if name == "mcpServers" or not isinstance(value, dict | list)
    }
    state |= {"projects": here, "customApiKeyResponses": {"approved": [PLACEHOLDER[-20:]]}}
    state.pop("primaryApiKey", None)
    files = {
        **files_in(folder, ".claude", *_FILES, "plugins"),
        ".claude.json": state,
        ".claude/settings.json": _without_login(settings),
    }
    if intent.checkout and (local := intent.checkout / ".claude/settings.local.json").is_file():
        files[str(local)] = _without_login(read_table(local))
    return Needs(
        upstream=upstream,
        key=key,
        headers={name.strip(): value.strip() for name, _, value in headers if value},
        env={
            "ANTHROPIC_BASE_URL": through_gateway(upstream),
            variable: PLACEHOLDER,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        },
        variables=("ANTHROPIC_*MODEL", "CLAUDE_CODE_MAX_*", "MAX_THINKING_TOKENS", "DISABLE_*", "BASH_*_MS"),
        settings=files,
        unneeded_hosts=("*.claude.ai", "*.claude.com", "*.anthropic.com"),
    )


def _key(env: dict[str, str], settings: Json, state: Json) -> tuple[str, str]:
    """The variable to hold the placeholder, which decides the header, and the key."""
    helper = text(settings, "apiKeyHelper")
    for name in _KEYS:
        if env.get(name):
            return name, env[name].strip()
        if name == "ANTHROPIC_API_KEY" and helper:
            return name, key_from_command(helper)
    if stored := text(state, "primaryApiKey"):
        return "ANTHROPIC_API_KEY", stored
    raise Unsupported(
        "Claude Code has no key that can be kept outside the strict sandbox. A subscription's own login "
        "is never used there, since renewing it from a copy would log you out",
        "with a subscription: run `claude setup-token`, and export the token as CLAUDE_CODE_OAUTH_TOKEN",
        "or export ANTHROPIC_API_KEY",
    )


def _without_login(settings: Json) -> Json:
    """Its `env` would win over ours."""
    env = {name: value for name, value in table(settings, "env").items() if name.upper() not in _OURS}
    return {name: value for name, value in settings.items() if name != "apiKeyHelper"} | {"env": env}


def _is_around(intent: Intent, project: str) -> bool:
    return any(path.is_relative_to(Path(project)) for path in (intent.cwd, intent.checkout) if path)
