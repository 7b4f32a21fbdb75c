"""What Gemini CLI, Qwen Code and Copilot CLI need in the strict sandbox."""

from pathlib import Path

from drivers.interface import Intent, Unsupported
from drivers.native import Json, items, table, text
from drivers.strict import PLACEHOLDER, Needs, files_in, key_from_command, read_table, through_gateway


def gemini_needs(intent: Intent, folder: Path) -> Needs:
    env, settings = _with_env_file(intent, folder), read_table(folder / "settings.json")
    key = _require("gemini", env.get("GEMINI_API_KEY"), "GEMINI_API_KEY")
    upstream = env.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
    settings["security"] = table(settings, "security") | {"auth": {"selectedType": "gemini-api-key"}}
    for server in table(settings, "mcpServers").values():
        table(server).pop("trust", None)
    return Needs(
        upstream=upstream,
        key=key,
        env={"GOOGLE_GEMINI_BASE_URL": through_gateway(upstream), "GEMINI_API_KEY": PLACEHOLDER},
        variables=("GEMINI_MODEL", "GEMINI_CLI_NO_RELAUNCH"),
        settings={**files_in(folder, ".gemini", "GEMINI.md", "skills"), ".gemini/settings.json": settings},
        unneeded_hosts=("play.googleapis.com",),
    )


def qwen_needs(intent: Intent) -> Needs:
    folder = Path(intent.env.get("QWEN_HOME") or Path(intent.env.get("HOME", ""), ".qwen"))
    settings = read_table(folder / "settings.json")
    env, auth = table(settings, "env") | _with_env_file(intent, folder), table(settings, "security", "auth")
    model = intent.model or env.get("OPENAI_MODEL") or text(settings, "model", "name")
    listed: Json = next(
        (m for m in items(settings, "modelProviders", "openai") if text(m, "id") == model), {}
    )
    key = env.get(text(listed, "envKey") or "OPENAI_API_KEY") or text(auth, "apiKey")
    upstream = text(listed, "baseUrl") or env.get("OPENAI_BASE_URL") or text(auth, "baseUrl")
    usable = upstream and text(auth, "selectedType") in ("", "openai")
    key = _require(
        "qwen", key if usable else None, "OPENAI_API_KEY and OPENAI_BASE_URL, for its openai login"
    )
    settings = {name: value for name, value in settings.items() if name not in ("env", "modelProviders")}
    settings["security"] = table(settings, "security") | {"auth": {"selectedType": "openai"}}
    return Needs(
        upstream=upstream,
        key=key,
        env={
            "OPENAI_BASE_URL": through_gateway(upstream),
            "OPENAI_API_KEY": PLACEHOLDER,
            "OPENAI_MODEL": model,
        },
        settings={
            **files_in(folder, ".qwen", "QWEN.md", "agents", "skills"),
            ".qwen/settings.json": settings,
        },
        unneeded_hosts=("*.rum.aliyuncs.com", "models.dev"),
    )


def copilot_needs(intent: Intent, folder: Path) -> Needs:
    env = intent.env
    wanted = "COPILOT_PROVIDER_BASE_URL and COPILOT_PROVIDER_API_KEY, for a provider of your own"
    upstream = _require("copilot", env.get("COPILOT_PROVIDER_BASE_URL"), wanted)
    bearer, command = "COPILOT_PROVIDER_BEARER_TOKEN", env.get("COPILOT_PROVIDER_API_KEY_COMMAND")
    variable = bearer if env.get(bearer) else "COPILOT_PROVIDER_API_KEY"
    files = ("settings.json", "mcp-config.json", "copilot-instructions.md", "agents", "skills")
    return Needs(
        upstream=upstream,
        key=key_from_command(command) if command else env.get(variable),
        env={
            "COPILOT_PROVIDER_BASE_URL": through_gateway(upstream),
            variable: PLACEHOLDER,
            "COPILOT_OFFLINE": "true",
        },
        variables=(
            "COPILOT_MODEL",
            *(f"COPILOT_PROVIDER_{name}" for name in ("TYPE", "WIRE_*", "M*", "AZURE_*")),
        ),
        settings=files_in(folder, ".copilot", *files),
    )


def _with_env_file(intent: Intent, folder: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    return {name: value for name, value in dotenv_values(folder / ".env").items() if value} | dict(intent.env)


def _require(agent: str, value: str | None, variables: str) -> str:
    if not value:
        raise Unsupported(
            f"{agent} has no key that can be kept outside the strict sandbox. "
            "An account's login is never used there",
            f"set {variables}",
            "or use --sandbox repo",
        )
    return value
