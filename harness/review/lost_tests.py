"""Notice work that deletes or disables tests, which is the cheap way to pass a check. It goes by names."""

import re
from collections import Counter
from collections.abc import Sequence

from harness.core.text import plural
from harness.git.runner import Git
from harness.git.trees import FileChange, changed_files, patch

_TEST_PATH = re.compile(
    r"(^|/)(?i:tests?|specs?|__tests__|testing|e2e)/"
    r"|(^|[/._-])(?i:tests?|specs?)([._-][^/]*)?$"
    r"|[a-z0-9](Tests?|Spec)\.\w+$|\.(bats|feature)$"
)
_CASE = re.compile(
    r"\b(?:def|func|fn|function|void) +((?i:test)\w*)"
    r"""|(?:^|[^\w.])@?(?:it|test|specify)(?:\.\w+)?[ (] *(?:"([^"$]+)"|'([^']+)'|`([^`]+)`)"""
    r"|(#\[(?:\w+::)?test\]|@Test\b|\[(?:Fact|Theory|Test|TestMethod)\]|\bTEST(?:_[FP])?\(.*?\))"
)
_SKIP = re.compile(
    r"\b(?:mark|pytest|unittest|it|test|describe)\.(?:skip|xfail|todo|only|expectedFailure)|\bskipTest\b"
    r"|\bx(?:it|describe|test)\b *[('\"]|\bt\.Skip|#\[ignore|@(?:Disabled|Ignore|skip)\b"
)
_ASSERTION = re.compile(
    r"\b(?i:assert)|\b(?:expect|EXPECT_|should\b|t\.(?:Error|Fatal))|^\s*(?:test|grep|\[\[?) "
)
_COMMENT = re.compile(r"\s*(?:#(?!\[)|//|--|/\*|\*)")
_MOST_PATHS = 1000


def lost_tests(git: Git, old: str, new: str) -> list[str]:
    """One warning for each way in which `new` tests less than `old`."""
    # Rust keeps its tests beside the code.
    files = [
        f for f in changed_files(git, old, new) if any(_is_test(p) or p.endswith(".rs") for p in f.paths)
    ]
    if not files:
        return []
    removed, added = _lines(git, old, new, files)
    cases = _cases(removed) - _cases(added)
    gone = [file.paths[0] for file in files if _is_gone(git, old, new, file, cases)]
    warnings = [f"deletes tests: {_some(gone)}"] if gone else []
    if cases and not gone:
        warnings.append(f"deletes or renames {plural(cases.total(), 'test')}: {_some(list(cases))}")
    if (skips := _count(_SKIP, added) - _count(_SKIP, removed)) > 0:
        warnings.append(f"skips tests, in {plural(skips, 'place')}")
    if not warnings and (fewer := _count(_ASSERTION, removed) - _count(_ASSERTION, added)) > 0:
        warnings.append(f"deletes {plural(fewer, 'assertion')} from tests")
    return warnings


def _is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def _is_gone(git: Git, old: str, new: str, file: FileChange, lost: Counter[str]) -> bool:
    if not _is_test(file.paths[0]):
        return False
    if file.old_path:  # to a name that a test runner passes over
        names = [path.rpartition("/")[2] for path in file.paths]
        parked = file.path.startswith(f"{file.old_path}.") or (_is_test(names[0]) and not _is_test(names[1]))
        return parked or not _is_test(file.path)
    is_emptied = file.deleted and not file.added and git.maybe("cat-file", "-s", f"{new}:{file.path}") == "0"
    if file.status != "deleted" and not is_emptied:
        return False
    held = _cases(_lines(git, old, new, [file])[0])
    return not held or bool(held & lost)  # otherwise all of its tests have moved


def _lines(git: Git, old: str, new: str, files: Sequence[FileChange]) -> tuple[list[str], list[str]]:
    """Those removed and those added, less comments: a test that is commented out is gone."""
    paths = [path for file in files for path in file.paths][:_MOST_PATHS]
    lines = patch(git, old, new, paths, context=0).split("\n")
    code = [line for line in lines if not line.startswith(("--- ", "+++ ")) and not _COMMENT.match(line, 1)]
    return [x[1:] for x in code if x.startswith("-")], [x[1:] for x in code if x.startswith("+")]


def _cases(lines: Sequence[str]) -> Counter[str]:
    return Counter("".join(found) for line in lines for found in _CASE.findall(line[:500]))


def _count(pattern: re.Pattern[str], lines: Sequence[str]) -> int:
    return sum(bool(pattern.search(line)) for line in lines)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
