"""Every key, and what the marks mean."""

from harness.tui.actions import ACTIONS
from harness.tui.dialogs.base import Dialog
from harness.tui.render.spans import HANG, Line

_SECTIONS = {
    "Around the screen": {
        "↑↓ jk": "Move; also PageUp, PageDown, Home and End",
        "enter": "Answer the session's request, or else review its diff; open or fold a group",
        "1-7": "Choose a pane",
        "tab": "Go between the list and the pane",
        "space": "Tick a session; g, s and x then act on all that are ticked",
        "A": "Tick every session that is listed, or none",
        "O": "Sort by name, age, state, changes or cost",
        "z": "Zoom the pane to the full screen, or back",
        "/": "Filter by name, state, driver, mode, group or task",
        ".": "Show or hide removed sessions",
        "T": "Light or dark",
        ": ^p": "The command palette",
        "q": "Quit. Every agent goes on",
    },
    "In the diff": {
        "J K": "Next or previous hunk",
        "] [": "Next or previous file",
        "/": "Find text; then n and N go to the next and the previous match",
        "L": "Wrap long lines, or cut them",
        "←→ hl": "Scroll sideways",
        "+": "Show more lines around this hunk",
        "< >": "Older or newer commit; this is no review",
        "{ }": "Older or newer checkpoint; nor is this",
        "|": "Unified or side by side",
        "space": "Tick this hunk, or on a heading the file, for g or X",
        "v": "Mark lines; or drag over them",
        "i": "Write, change or delete a note",
        "esc": "Back to the list",
    },
    "In the list": {
        "↑2 ↓1": "Commits ahead of its base, and behind it",
        "▸ 3/8": "A group, and how many of its sessions have ended",
        "✓ ✗": "Its check passed, or failed",
        "▲": "A leak or another warning; the summary has it",
        "≠": "It conflicts with its base, or a conflict is unresolved",
        "≈": "Another session changes the same file",
    },
}


def help_dialog() -> Dialog:
    lines: list[Line] = [[("Actions, and the commands that do the same", "bold")]]
    lines += [
        [(f"{action.key:3}", "accent bold"), HANG, (f"{action.help:32}", ""), (action.command, "dim")]
        for action in ACTIONS
    ]
    for title, keys in _SECTIONS.items():
        lines += [(), [(title, "bold")]]
        lines += [[(f"{key:7}", "accent bold"), HANG, (text, "")] for key, text in keys.items()]
    return Dialog("Help", lines)
