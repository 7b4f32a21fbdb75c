"""Read the tasks of `session batch`, from a list as people write one, or from TOML."""

import hashlib
import json
import re
import textwrap
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise, takewhile
from pathlib import PurePath
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from harness.core.errors import InputError, suggest
from harness.core.model import Mode
from harness.project.settings import Table, Text
from harness.runs.spec import RunOptions
from harness.workflows.queue import Task
from harness.workflows.starting_point import NewOptions

MOST_TASKS = 1000
_PROSE_LINES = 3

_MARKER = re.compile(r"(?:[-*+•–]|\(?\d{1,9}[.)])(?:\s+|$)|(?=\[[ xX]?](?:\s|$))")
_CHECKBOX = re.compile(r"\[([ xX]?)](?:\s+|$)")
_HEADING = re.compile(r"#{1,6}(\s.*)?")
_INTRODUCTION = re.compile(r".*:|(\*\*|__)[^*_]+\1", re.DOTALL)  # of a list: "Later:", or all in bold
_RULER = re.compile(r"([-*_=])(\s*\1){2,}")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
# Front matter, and comments that begin a line. One inside a task is part of it.
_HIDDEN = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n---[ \t]*$|^<!--.*?-->", re.DOTALL | re.MULTILINE)


class _Written(Table):
    model_config = ConfigDict(str_strip_whitespace=True)

    prompt: Text
    name: Text | None = None
    from_: Text | None = Field(None, alias="from")
    after: list[Text] = []
    driver: Text | None = None
    model: Text | None = None
    mode: Mode | None = None


@dataclass
class _Item:
    line: int
    indent: int
    first: str
    listed: bool
    ticked: bool
    section: int
    """The line of the heading or rule above it."""
    rest: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join([self.first, textwrap.dedent("\n".join(self.rest))]).strip()


def read_tasks(text: str, path: str, options: RunOptions, tell: Callable[[str], None]) -> list[Task]:
    """`options` are for every task, and their prompt follows each task's own."""
    written = _from_toml(text, path) if path.lower().endswith(".toml") else _from_list(text, path, tell)
    if len(written) > MOST_TASKS:
        message = f"{path} has {len(written):,} tasks, and a batch takes at most {MOST_TASKS:,}"
        raise InputError("invalid_input", message, "if it is the right file, split it")
    tasks, seen = [], Counter[str]()
    for source, each in written:
        identity = json.dumps(each.name or [each.prompt.split(), each.driver, each.model, each.mode])
        seen[identity] += 1
        if each.name and seen[identity] > 1:
            raise InputError(
                "invalid_input", f"{source}: an earlier task is named {each.name} too", "rename it"
            )
        own = each.model_dump(include={"driver", "model", "mode"}, exclude_none=True)
        if options.driver and each.driver not in (None, options.driver):
            own = {
                "model": None,
                "args": (),
                **own,
            }  # one agent's model and arguments mean nothing to another
        tasks.append(
            Task(
                options=replace(
                    options, prompt="\n\n".join(filter(None, [each.prompt, options.prompt])), **own
                ),
                new=NewOptions(from_=each.from_),
                name=each.name,
                after=tuple(each.after),
                key=hashlib.sha256(f"{identity} {seen[identity]}".encode()).hexdigest()[:20],
                source=source,
            )
        )
    return tasks


def group_for(path: str) -> str:
    if name := re.sub(r"[^a-z0-9_]+", "-", PurePath(path).stem.lower()).strip("-")[:64]:
        return name
    raise InputError("usage", f"{path} gives the group no name", "choose one with --group")


def _from_list(text: str, path: str, tell: Callable[[str], None]) -> list[tuple[str, _Written]]:
    items = _items(_HIDDEN.sub(lambda hidden: "\n" * hidden[0].count("\n"), text), path)
    if not items:
        raise InputError("invalid_input", f"{path} has no tasks", "write one on each line, or as a list")
    introductions = {
        item.line
        for item, following in pairwise(items)
        if following.listed and not item.listed and _INTRODUCTION.fullmatch(item.text)
    }
    for item in _opening_sentences(items):
        if item.line not in introductions:
            introductions.add(item.line)
            tell(f"{path}, line {item.line} is skipped as an introduction; to make it a task, add a bullet")
    return [
        (f"{path}, line {item.line}", _Written.model_construct(prompt=item.text))
        for item in items
        if item.text and not item.ticked and item.line not in introductions
    ]


def _opening_sentences(items: list[_Item]) -> Iterator[_Item]:
    """A few lines of prose at the top of a section, if a list comes next."""
    for _, section in groupby(items, lambda item: item.section):
        plain = list(takewhile(lambda item: not item.listed, section))
        following = next((item for item in items if plain and item.line > plain[-1].line), None)
        if following and following.listed and len(plain) <= _PROSE_LINES and plain[-1].text[-1:] in ".!:":
            yield from plain


def _items(text: str, path: str) -> list[_Item]:
    items: list[_Item] = []
    current, fence, fence_line, section = None, "", 0, 0
    for number, line in enumerate(text.split("\n"), 1):
        bare, wide = line.strip(), line.expandtabs(4)
        indent = len(wide) - len(wide.lstrip())
        opens = None if fence else _FENCE.match(bare)
        # One stray blank before a bullet does not make it a detail of the item above.
        deeper = current and indent > current.indent + bool(current.listed and _MARKER.match(bare))
        if fence or opens or not bare or deeper:
            if opens:
                fence, fence_line = opens[0], number
            elif fence and bare.startswith(fence):
                fence = ""
            if current:
                current.rest.append(line.rstrip())
        elif _HEADING.fullmatch(bare) or _RULER.fullmatch(bare):
            underlines = bare[0] in "-=" and current and not current.listed and current.line == number - 1
            if underlines and (len(items) == 1 or items[-2].listed or items[-2].rest[-1:] == [""]):
                items.pop()
            current, section = None, number
        else:
            marker = _MARKER.match(bare)
            first = bare[marker.end() :] if marker else bare
            box = _CHECKBOX.match(first)
            ticked = bool(box and box[1].strip())
            current = _Item(number, indent, first[box.end() if box else 0 :], bool(marker), ticked, section)
            items.append(current)
    if fence:
        message = (
            f"{path}, line {fence_line}: this code block never ends, so it would swallow the tasks below"
        )
        raise InputError("invalid_input", message, f"close it with {fence}")
    return items


def _from_toml(text: str, path: str) -> list[tuple[str, _Written]]:
    shape = 'each task is a line [[task]], and below it: prompt = "…"'
    try:
        values = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError("invalid_input", f"{path}: {error}", shape) from error
    tables = values.pop("task", None)
    if values:
        raise InputError("invalid_input", f"{path}: unknown key {next(iter(values))}", shape)
    if not tables or not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise InputError("invalid_input", f"{path} has no [[task]] tables", shape)
    sources = (f"{path}, task {number}" for number in range(1, len(tables) + 1))
    return [(source, _validated(table, source)) for source, table in zip(sources, tables, strict=True)]


def _validated(table: dict[str, Any], source: str) -> _Written:
    after = table.get("after", [])
    try:
        return _Written.model_validate({**table, "after": [after] if isinstance(after, str) else after})
    except ValidationError as error:
        problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key, known = str(problem["loc"][0]), [name.rstrip("_") for name in _Written.model_fields]
        unknown = problem["type"] == "extra_forbidden"
        raise InputError(
            "invalid_input",
            f"{source}: {key}: {'unknown key' if unknown else problem['msg']}",
            *(suggest(key, known) if unknown else ()),
            f"a task has a prompt, and may have: {', '.join(known[1:])}",
        ) from error
