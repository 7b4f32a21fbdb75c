"""What Codex needs in the strict sandbox."""

from pathlib import Path

from drivers.arguments import values_of
from drivers.interface import Intent, Unsupported
from drivers.native import Json, table, text
from drivers.strict import PLACEHOLDER, Needs, files_in, read_table, through_gateway

_PROVIDER_KEYS = ("model_provider", "openai_base_url", "profile")
_LOGIN = ("env_key", "experimental_bearer_token", "http_headers", "env_http_headers", "requires_openai_auth")


def needs(intent: Intent) -> Needs:
    env = intent.env
    folder = Path(env.get("CODEX_HOME") or Path(env.get("HOME", ""), ".codex"))
    config = read_table(folder / "config.toml")
    overrides = [value.strip() for value in values_of(intent.args, "-c", "--config")]
    if any(values_of(intent.args, "-p", "--profile")) or any(
        each.startswith(_PROVIDER_KEYS) for each in overrides
    ):
        raise Unsupported(
            "in the strict sandbox, Codex's provider cannot be chosen by an argument",
            f"set model_provider in {folder / 'config.toml'}",
        )
    profile = table(config, "profiles", text(config, "profile"))
    name = text(profile, "model_provider") or text(config, "model_provider") or "openai"
    provider = table(config, "model_providers", name)
    if provider.get("auth") or (name != "openai" and not provider):
        raise Unsupported(
            f"the login of Codex's provider {name} cannot be kept outside the strict sandbox",
            "define a provider with base_url and env_key, or use --sandbox repo",
        )
    default = text(config, "openai_base_url") or env.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    upstream = text(provider, "base_url") or default
    headers = {header: env.get(variable) for header, variable in table(provider, "env_http_headers").items()}
    # OpenAI's own provider cannot be changed, so every one becomes a custom one.
    ours = {"name": "OpenAI" if name == "openai" else name, "wire_api": "responses"}
    ours |= {key: value for key, value in provider.items() if key not in _LOGIN}
    ours |= {"base_url": through_gateway(upstream), "env_key": "GZ_IA_MODEL_KEY"}
    profile.pop("model_provider", None)
    config |= {"model_provider": "gz-ia", "model_providers": {"gz-ia": ours}}
    config |= {"check_for_update_on_startup": False, "analytics": {"enabled": False}}
    config["features"] = table(config, "features") | {"plugins": False}  # it would download them anew
    return Needs(
        upstream=upstream,
        key=_key(intent, folder, provider),
        headers=table(provider, "http_headers")
        | {header: value for header, value in headers.items() if value},
        env={"GZ_IA_MODEL_KEY": PLACEHOLDER},
        settings={
            **files_in(folder, ".codex", "AGENTS.md", "AGENTS.override.md", "prompts", "rules", "skills"),
            **files_in(Path(env.get("HOME", ""), ".agents"), ".agents", "skills"),
            ".codex/config.toml": config,
        },
        unneeded_hosts=("chatgpt.com", "*.chatgpt.com", "*.openai.com"),
        unneeded_once=("raw.githubusercontent.com",) if intent.interactive else (),  # for its tips
    )


def _key(intent: Intent, folder: Path, provider: Json) -> str | None:
    if variable := text(provider, "env_key"):
        if not intent.env.get(variable):
            raise Unsupported(
                f"Codex's provider takes its key from {variable}, which is not set", "export it"
            )
        return intent.env[variable].strip()
    if provider and not provider.get("requires_openai_auth"):
        return text(provider, "experimental_bearer_token") or None
    login = read_table(folder / "auth.json")
    # Beside a ChatGPT login, Codex would not spend an OPENAI_API_KEY that happens to be set.
    stored = "" if login.get("tokens") else text(login, "OPENAI_API_KEY") or intent.env.get("OPENAI_API_KEY")
    if key := intent.env.get("CODEX_API_KEY") or stored:
        return key.strip()
    raise Unsupported(
        "Codex has no key that can be kept outside the strict sandbox. A ChatGPT login is never used there, "
        "since renewing it from a copy would log you out",
        "export an API key as CODEX_API_KEY; your login stays as it is",
        "or use --sandbox repo",
    )
