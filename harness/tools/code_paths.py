"""The places from which a command would load code, as far as its arguments and variables tell."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

_SCRIPT = re.compile(r".*\.([cm]?[jt]s|py|rb|php|jar|(ba)?sh)")
# These run the package or folder that they are given. Any other program may take a folder as mere data.
_RUNNERS = re.compile(
    r"uvx?|pipx|poetry|pdm|python[\d.]*|node|tsx|np[mx]|pnp[mx]|yarn|bunx?|deno|ruby|java|go|cargo"
)
_CODE_OPTIONS = {
    *("--directory", "--project", "--from", "--with", "--with-editable", "--with-requirements", "--python"),
    *("--spec", "--prefix", "--package", "--cwd", "--dir", "--require", "--import", "--manifest-path"),
    *("-C", "-I", "-r", "-cp", "-classpath", "--class-path"),
}
_CODE_VARIABLES = re.compile(
    r"(PYTHON|NODE_|CLASS|GEM_|(DY)?LD_LIBRARY_)?PATH|PYTHON(HOME|USERBASE)|VIRTUAL_ENV|(NODE|JAVA_TOOL)_OPTIONS"
    r"|UV_(PROJECT\w*|WORKING_DIR\w*|PYTHON)|(RUBY|PERL5)(LIB|OPT)|BUNDLE_GEMFILE|BASH_ENV|LD_PRELOAD"
)


def code_paths(argv: Sequence[str], env: Mapping[str, str], cwd: Path) -> Iterator[Path]:
    """With every link resolved."""
    for text in _naming_code(argv, env):
        # It may be one path, or a list of them, or hold options.
        pieces = {text, *text.split(os.pathsep), *re.split(r"[\s:=]+", text)}
        yield from (Path(os.path.realpath(cwd / piece)) for piece in pieces)


def _naming_code(argv: Sequence[str], env: Mapping[str, str]) -> Iterator[str]:
    yield from (".", argv[0], *filter(_SCRIPT.fullmatch, argv))
    yield from (value for name, value in env.items() if _CODE_VARIABLES.fullmatch(name))
    if _RUNNERS.fullmatch(os.path.basename(argv[0])):
        words = [part for word in argv[1:] for part in (word.split("=", 1) if word[:1] == "-" else [word])]
        yield from (value for option, value in pairwise(words) if option in _CODE_OPTIONS)
        yield next((word for word in words if word[:1] != "-" and word not in ("run", "exec")), ".")
