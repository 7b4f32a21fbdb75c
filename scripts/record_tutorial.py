"""Make docs/tutorial/recording.svg: the tutorial's gz-ia commands, and what they print in a real terminal.

Run it with the Python that has gz-ia. The text is the program's, with the scratch home written as `~`. The
pace is ours. The picture is one tall transcript that scrolls, under a cover that hides what is still to come.
"""

import os
import sys
import tempfile
from html import escape
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support import Terminal
from tests.tutorial import PAGE, play

COLUMNS, ROWS = 96, 22
CELL, LINE, MARGIN = 8.4, 19, 14
COLOURS = ["0d1117", "ff7b72", "56d364", "e3b341", "79c0ff", "d2a8ff", "56d4dd", "e6edf3"]
RGB = [tuple(bytes.fromhex(colour)) for colour in COLOURS]
THEME = TerminalTheme(RGB[0], RGB[-1], RGB)
PROMPT, ANSWER = "$ ", "Yes"


def transcript():
    """Each command and the lines that it printed."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder).resolve()
        (home / ".gitconfig").write_text("[user]\nname = Demo\nemail = demo@example.com\n")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(home), LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
        terminal = Terminal(home / "tmux")
        try:
            for step in play(terminal, home, (COLUMNS, 60)):
                screen = terminal.tmux("capture-pane", "-p", "-e").partition("[step ")[0]
                if step.commands.startswith("gz-ia"):
                    yield step.commands, Text.from_ansi(screen.replace(str(home), "~").rstrip()).split()
        finally:
            terminal.close()


def timeline(commands):
    """The lines, and each moment at which more shows: (seconds, row, column, characters typed next)."""
    lines, moments, now = [], [], 0.0
    for command, printed in commands:
        lines.append(Text.assemble((PROMPT, "magenta"), (command, "bold")))
        moments.append((now, len(lines) - 1, len(PROMPT), 0))
        moments.append((now := now + 0.5, len(lines) - 1, len(PROMPT), len(command)))
        moments.append((now := now + 0.03 * len(command), len(lines) - 1, len(PROMPT + command), 0))
        now += 0.4
        for line in printed:
            lines.append(line)
            if line.plain.startswith("? "):
                moments.append((now, len(lines) - 1, line.plain.rindex(ANSWER), 0))
                now += 1.2
        lines.append(Text())
        moments.append((now, len(lines) - 1, 0, 0))
        now += 1.2 + 0.2 * len(printed)
    return lines, moments, now + 2


def draw(row, line):
    """Each piece is stretched to its cells, so that columns line up in any font."""
    column = 0
    for text, style, _ in line.render(Console()):
        if words := text.strip():
            look = ""
            if style and style.color:
                look += f' fill="{style.color.get_truecolor(THEME).hex}"'
            look += ' font-weight="bold"' * bool(style and style.bold)
            look += ' opacity=".65"' * bool(style and style.dim)
            x, y, width = (column + text.index(words)) * CELL, row * LINE + 14, len(words) * CELL
            yield f'<text x="{x:g}" y="{y}" textLength="{width:g}"{look}>{escape(words, quote=False)}</text>'
        column += len(text)


def picture(lines, moments, seconds):
    scroll, cover = [], []
    for at, row, column, typed in moments:
        when = f"{100 * at / seconds:.2f}%"
        pace = f";animation-timing-function:steps({typed})" * bool(typed)
        scroll.append(f"{when}{{transform:translateY({-LINE * max(0, row + 1 - ROWS)}px)}}")
        cover.append(f"{when}{{transform:translate({column * CELL:g}px,{row * LINE}px){pace}}}")
    wide, high = round(COLUMNS * CELL), ROWS * LINE
    text = "\n".join(piece for row, line in enumerate(lines) for piece in draw(row, line))
    return f"""\
<svg xmlns="http://www.w3.org/2000/svg" xml:space="preserve" width="{wide + 2 * MARGIN}" \
viewBox="0 0 {wide + 2 * MARGIN} {high + 2 * MARGIN}">
<style>
text{{font-family:Menlo,Consolas,'DejaVu Sans Mono',monospace;font-size:14px;white-space:pre}}
#cover{{transform:translateY({len(lines) * LINE}px)}}
@media (prefers-reduced-motion:no-preference){{
#scroll{{animation:scroll {seconds:.1f}s step-end infinite}}
#cover{{animation:cover {seconds:.1f}s step-end infinite}}
}}
@keyframes scroll{{{"".join(scroll)}}}
@keyframes cover{{{"".join(cover)}}}
</style>
<rect width="100%" height="100%" rx="8" fill="#{COLOURS[0]}"/>
<svg x="{MARGIN}" y="{MARGIN}" width="{wide}" height="{high}"><g id="scroll" fill="#{COLOURS[-1]}">
{text}
<g id="cover"><path d="M0 0H{wide}V{high}H-{wide}V{LINE}H0Z" fill="#{COLOURS[0]}"/>\
<rect y="1" width="{CELL}" height="{LINE - 2}" opacity=".6"/></g>
</g></svg>
</svg>
"""


if __name__ == "__main__":
    PAGE.with_name("recording.svg").write_text(picture(*timeline(transcript())))
