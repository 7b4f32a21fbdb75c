"""Where the model is, and the keys that neither it nor its commands may see."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from harness.core.errors import InputError
from harness.core.secrets import SHORTEST, mask_only
from harness.project.config import load_config
from orchy.agent.client import Endpoint

AGENT_KEY = "GZ_IA_AGENT_API_KEY"
OPENROUTER_KEY = "OPENROUTER_API_KEY"

_PROVIDERS = (
    "GH|GITHUB|GZ_IA|ANTHROPIC|AWS_BEARER|AZURE_OPENAI|CEREBRAS|CLAUDE|CODEX|COHERE|DEEPSEEK|FIREWORKS|GEMINI|"
    "GOOGLE|GROQ|HF|MISTRAL|OLLAMA|OPENAI|OPENCODE|OPENROUTER|PERPLEXITY|TOGETHER|XAI"
)
_KEY_NAME = re.compile(rf"({_PROVIDERS})_(.*_)?(KEY|TOKEN|PAT|BEDROCK)")


def endpoint(model: str | None = None) -> Endpoint:
    settings = load_config(None).agent
    model = model or settings.model
    openrouter = urlsplit(settings.base_url).hostname == "openrouter.ai"
    variables = (AGENT_KEY, OPENROUTER_KEY) if openrouter else (AGENT_KEY,)
    variable = next((name for name in variables if os.environ.get(name, "").strip()), None)
    key = os.environ[variable].strip() if variable else None
    if key and not re.fullmatch(r"[!-~]+", key):
        raise InputError("config", f"{variable} holds a character that no key has", "copy it again")
    if not openrouter:  # a local server may need neither a key nor a model's name
        return Endpoint(settings.base_url, model, key, settings.options)
    if not key:
        raise InputError(
            "missing_key",
            f"the built-in agent needs a key for OpenRouter: set {OPENROUTER_KEY} or {AGENT_KEY}",
            "or use a local server, such as Ollama: GZ_IA_AGENT_BASE_URL=http://localhost:11434/v1",
        )
    if not model:
        raise InputError(
            "config",
            "the built-in agent needs a model: pass --model, or set GZ_IA_AGENT_MODEL",
            "or set model under [agent] in ~/.config/gz-ia/config.toml; choose one that can call tools",
        )
    # Without this, OpenRouter may route to a provider that ignores the tools.
    provider = {"require_parameters": True} | settings.options.get("provider", {})
    return Endpoint(settings.base_url, model, key, settings.options | {"provider": provider})


def without_keys(environment: dict[str, str]) -> dict[str, str]:
    """Drop every GitHub or model key, under its own name or copied into another variable."""
    keys = _keys().values()
    return {
        name: value
        for name, value in environment.items()
        if not _KEY_NAME.fullmatch(name) and not any(key in value for key in keys)
    }


def hide_keys(value: Any) -> Any:
    """Mask only API keys. If a password such as "postgres" were masked, the model would write that back."""
    return mask_only(value, _keys())


def _keys() -> dict[str, str]:
    found = {name: os.environ[name].strip() for name in os.environ if _KEY_NAME.fullmatch(name)}
    return {name: key for name, key in found.items() if len(key) >= SHORTEST}  # or else it is a placeholder
