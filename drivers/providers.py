"""For agents that know many providers: which one a strict run is for, and where its key is."""

from collections.abc import Iterable, Mapping

from drivers.interface import Unsupported

# The variables that may hold the key, and the base URL.
KNOWN = {
    "anthropic": (("ANTHROPIC_API_KEY",), "https://api.anthropic.com/v1"),
    "openai": (("OPENAI_API_KEY",), "https://api.openai.com/v1"),
    "openrouter": (("OPENROUTER_API_KEY",), "https://openrouter.ai/api/v1"),
    "google": (
        ("GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        "https://generativelanguage.googleapis.com/v1beta",
    ),
    "deepseek": (("DEEPSEEK_API_KEY",), "https://api.deepseek.com"),
    "groq": (("GROQ_API_KEY",), "https://api.groq.com/openai/v1"),
    "xai": (("XAI_API_KEY",), "https://api.x.ai/v1"),
}


def only_provider(agent: str, configured: Iterable[str], env: Mapping[str, str]) -> str:
    """For a run that names none."""
    found = {*configured, *(name for name in KNOWN if key_in_variables(name, env))}
    if len(found) != 1:
        raise Unsupported(
            f"the strict sandbox serves one provider, and it is not clear which {agent} would use",
            "name it: --model PROVIDER/MODEL",
        )
    return found.pop()


def key_in_variables(provider: str, env: Mapping[str, str], more: Iterable[str] = ()) -> str:
    variables = (*more, *(KNOWN[provider][0] if provider in KNOWN else ()))
    return next((env[name].strip() for name in variables if env.get(name)), "")


def base_url(provider: str, configured: str, settings: str) -> str:
    if not configured and provider not in KNOWN:
        raise Unsupported(
            f"the strict sandbox does not know where the provider {provider} is",
            f"give its base URL in {settings}",
        )
    return configured or KNOWN[provider][1]


def require_key(agent: str, provider: str, key: str, *, has_login: bool, is_custom: bool) -> None:
    """A provider of the user's own, such as a local server, may need none."""
    if not key and (has_login or not is_custom):
        variable = KNOWN[provider][0][0] if provider in KNOWN else "the provider's key"
        raise Unsupported(
            f"{agent} has no key for {provider} that can be kept outside the strict sandbox. "
            "A subscription's login is never used there, since renewing it from a copy would log you out",
            f"use an API key: set {variable}",
            "or use --sandbox repo",
        )
