"""The two themes. Text names its roles, such as `bad` or `dim`, and gets its colours here."""

import os
from contextlib import suppress
from functools import cache

from rich.style import Style
from textual.theme import Theme

from harness.core.files import user_state_dir, write_atomically

# Each is (dark, light). The greys are neutral, so that they stay grey in a terminal with 256 colours.
_FOREGROUNDS = {
    "text": ("#d6d8dc", "#24272c"),
    "dim": ("#8b8f97", "#666b73"),
    "rule": ("#45474d", "#c4c6ca"),
    "accent": ("#7cb3f5", "#0b5cc4"),
    "good": ("#86cf8e", "#17742f"),
    "warn": ("#f0bf62", "#965c00"),
    "bad": ("#f48a85", "#c0262d"),
    "keyword": ("#c9a2f2", "#7a3bc2"),
    "string": ("#9fd3d8", "#0a6570"),
    "number": ("#f0b183", "#a04a0a"),
}
_BACKGROUNDS = {
    "page": ("#17181a", "#fcfcfc"),
    "panel": ("#222326", "#efefef"),
    "cursor": ("#35373c", "#dcdcdc"),
    "added": ("#17321f", "#ddf6e0"),
    "removed": ("#3d1d1f", "#fee3e2"),
    "added_word": ("#25603a", "#a5e6b0"),
    "removed_word": ("#7a2c31", "#fbb4b2"),
    "found": ("#6b5410", "#fbe27a"),
}


@cache
def style_of(roles: str, background: str, dark: bool) -> Style:
    words, side = roles.split(), 0 if dark else 1
    foreground = next((word for word in reversed(words) if word in _FOREGROUNDS), "text")
    background = next((word for word in words if word in _BACKGROUNDS), background)
    return Style(
        color=_FOREGROUNDS[foreground][side],
        bgcolor=_BACKGROUNDS[background][side],
        bold="bold" in words,
        underline="underline" in words,
    )


def _theme(name: str, side: int) -> Theme:
    colour = {role: pair[side] for role, pair in (_FOREGROUNDS | _BACKGROUNDS).items()}
    return Theme(
        name=name,
        dark=side == 0,
        primary=colour["accent"],
        warning=colour["warn"],
        error=colour["bad"],
        success=colour["good"],
        foreground=colour["text"],
        background=colour["page"],
        surface=colour["panel"],
        panel=colour["panel"],
        variables={
            **dict.fromkeys(("scrollbar", "border-blurred"), colour["rule"]),
            **dict.fromkeys(("scrollbar-hover", "scrollbar-active", "text-muted"), colour["dim"]),
            **{f"scrollbar-background{when}": colour["page"] for when in ("", "-hover", "-active")},
            "block-cursor-background": colour["cursor"],
            "block-cursor-foreground": colour["text"],
        },
    )


THEMES = (_theme("dark", 0), _theme("light", 1))


def preferred_theme() -> str:
    """The last one chosen, or else what suits the terminal, if that tells its background."""
    with suppress(OSError, ValueError):
        if (name := (user_state_dir() / "theme").read_text().strip()) in ("dark", "light"):
            return name
    return "light" if os.environ.get("COLORFGBG", "").endswith((";7", ";15")) else "dark"


def remember_theme(name: str) -> None:
    with suppress(OSError):
        write_atomically(user_state_dir() / "theme", f"{name}\n", durable=False)
