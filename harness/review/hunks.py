"""Split the difference between two trees into hunks, and apply some of them to a third."""

import io
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from pydantic import Field

from harness.core.errors import InputError, listing
from harness.core.model import Model
from harness.git import trees
from harness.git.filters import attributes, textconv_drivers
from harness.git.merging import Merge, merge_trees
from harness.git.runner import Git
from harness.git.trees import Entry, changed_paths, changes, edit_tree, read_blob, write_blob
from harness.project.repository import Repository
from harness.review.diff import Diff

_RANGES = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_MODES = re.compile(r"old mode \d+\nnew mode \d+\n")

Lines = tuple[int, int]
"""A slice of a file's lines, counted from 0."""


class Place(NamedTuple):
    """What a hunk covers. With neither `lines` nor `mode`, that is all of its paths."""

    paths: list[str]
    lines: tuple[Lines, Lines] | None = None
    """On the old side and the new, with the context."""
    mode: bool = False


class Hunk(Model):
    n: int
    path: str
    patch: str
    place: Place = Field(exclude=True)
    converted: bool = Field(exclude=True)
    """A person is shown the text of a converter, and not this patch."""


def split_hunks(repo: Repository, old: str, new: str, plain: Diff | None = None) -> list[Hunk]:
    """As git groups the lines. A file that cannot be cut into lines is one hunk, as is a new mode.

    `plain` is the whole diff with the usual context, if the caller has it.
    """
    git, hunks = repo.git, list[Hunk]()
    moving = changes(git, old, new)
    found = attributes(git, [change.path for change in moving], "filter", "diff")
    converters = textconv_drivers(repo.checkout, repo.common_dir)
    converted = {path for path in found if found[path].get("diff", "default") in converters}
    # Some lines of a pointer or of ciphertext make no file, and a converter's lines are not the file's.
    divisible = {
        path
        for path, a, b in moving
        if a and b and a.is_regular and b.is_regular and found[path].get("filter", "unset") == "unset"
    } - converted
    if plain and not converted:
        files, text = plain.files, plain.patch or ""
    else:
        files, text = trees.changed_files(git, old, new), trees.patch(git, old, new)
    for file, section in zip(files, _sections(text), strict=True):
        header, *bodies = _cut_before("@@ -", section)
        parts = [(Place(file.paths), section)]
        if bodies and file.path in divisible and not file.old_path:
            parts = [(Place(file.paths, _lines(body)), _MODES.sub("", header) + body) for body in bodies]
            if modes := _MODES.search(header):
                parts.insert(0, (Place(file.paths, mode=True), header[: modes.end()]))
        for place, patch in parts:
            hunks.append(
                Hunk(
                    n=len(hunks) + 1,
                    path=file.path,
                    patch=patch,
                    place=place,
                    converted=file.path in converted,
                )
            )
    return hunks


def _cut_before(start: str, text: str) -> list[str]:
    """At each line that starts so. A line of a file never does, since a patch puts a sign before it."""
    edges = [0, *(found.start() + 1 for found in re.finditer(f"\n{start}", text)), len(text)]
    return [text[a:b] for a, b in pairwise(edges)]


def _sections(patch: str) -> list[str]:
    """One for each file. One that became a symlink has its heading twice."""
    sections: list[str] = []
    for section in _cut_before("diff --git ", patch) if patch else ():
        if sections and sections[-1].startswith(section[: section.index("\n") + 1]):
            section = sections.pop() + section
        sections.append(section)
    return sections


def _lines(body: str) -> tuple[Lines, Lines]:
    found = _RANGES.match(body)
    assert found
    old, old_count, new, new_count = map(int, found.groups("1"))
    old, new = old - bool(old_count), new - bool(new_count)  # an empty range names the line before it
    return (old, old + old_count), (new, new + new_count)


def apply_hunks(
    git: Git,
    sides: tuple[str, str],
    places: Sequence[Place],
    numbers: Collection[int],
    onto: str,
    *,
    reverse: bool = False,
) -> Merge:
    """`onto`, with these of the hunks between `sides` put in or, in `reverse`, taken out.

    A file that `onto` has as some choice of its hunks is put together exactly. Any other is merged.
    """
    source, goal = sides[::-1] if reverse else sides
    moving = {path: (start, end) for path, start, end in changes(git, source, goal)}
    held = {path: start for path, (start, _) in moving.items()}
    held |= {path: own for path, _, own in changes(git, source, onto)}
    by_file: dict[str, list[Place]] = {}
    for place in (places[n - 1] for n in numbers):
        by_file.setdefault(place.paths[-1], []).append(place)
    exact: dict[str, Entry | None] = {}
    merged: dict[str, Entry | None] = {}
    for path, chosen in by_file.items():
        (start, end), own = moving[path], held[path]
        if not (start and end and (chosen[0].lines or chosen[0].mode)):
            paths = chosen[0].paths
            known = all(held[name] in moving[name] for name in paths)
            (exact if known else merged).update({name: moving[name][1] for name in paths})
            continue
        ranges = [place.lines for place in places if place.lines and place.paths == [path]]
        pieces = _pieces(read_blob(git, start.oid), read_blob(git, end.oid), ranges, reverse)
        found = _read_as(read_blob(git, own.oid), pieces) if own and own.is_regular else None
        texts = found or [piece[0] for piece in pieces]
        for index in (2 * ranges.index(place.lines) + 1 for place in chosen if place.lines):
            texts[index] = pieces[index][1]
        mode = (end if any(place.mode for place in chosen) else own if own and found else start).mode
        (exact if found else merged)[path] = Entry(mode, write_blob(git, b"".join(texts)))
    return merge_trees(git, source, edit_only(git, onto, exact), edit_only(git, source, merged))


def edit_only(git: Git, tree: str, entries: Mapping[str, Entry | None]) -> str:
    """A file and a folder cannot share a name, so putting in one would quietly drop the other."""
    edited = edit_tree(git, tree, entries)
    if others := sorted(changed_paths(git, tree, edited).difference(entries)):
        heading = "what you chose takes the place of these, which you did not choose:"
        raise InputError("invalid_input", listing(heading, others), "choose both or neither")
    return edited


def _pieces(
    source: bytes, goal: bytes, ranges: Sequence[tuple[Lines, Lines]], reverse: bool
) -> list[tuple[bytes, bytes]]:
    """Both texts, cut alike. The odd pieces are the hunks, and the even ones what lies between them."""
    cut = []
    for side, content in ((int(reverse), source), (int(not reverse), goal)):
        lines = io.BytesIO(content).readlines()  # as in git, only a line feed ends a line
        edges = [0, *(edge for pair in ranges for edge in pair[side]), len(lines)]
        cut.append([b"".join(lines[start:stop]) for start, stop in pairwise(edges)])
    return list(zip(*cut, strict=True))


def _read_as(content: bytes, pieces: Sequence[tuple[bytes, bytes]]) -> list[bytes] | None:
    """The side of each piece that makes up `content`, if any choice does."""
    reached: dict[int, list[bytes]] = {0: []}
    for piece in pieces:
        reached = {
            at + len(text): [*texts, text]
            for at, texts in reached.items()
            for text in piece
            if content.startswith(text, at)
        }
    return reached.get(len(content))
