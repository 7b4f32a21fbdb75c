"""Keep a long-lived process on the release that it started with, even if that is upgraded in place.

We import much code late, to start quickly. After an upgrade, that would mix two releases in one process.
"""

import sys
from contextlib import suppress
from functools import cache
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

_PACKAGES = ("harness", "drivers", "orchy")


@cache
def keep_this_release() -> None:
    """Read all our source now. A later import of a file that has changed or gone gets that copy."""
    sys.meta_path.insert(0, _Sources(Path(__file__).parents[2]))


class _Sources(SourceLoader):
    def __init__(self, root: Path) -> None:
        self._paths: dict[str, str] = {}
        self._sources: dict[str, bytes] = {}
        for path in (path for package in _PACKAGES for path in (root / package).rglob("*.py")):
            name = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
            with suppress(OSError):  # such as an editor's lock, which is a link to nowhere
                self._sources[str(path)] = path.read_bytes()
                self._paths[name] = str(path)

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if not (path := self._paths.get(name)):
            return None
        with suppress(OSError):
            if Path(path).read_bytes() == self._sources[path]:
                return None  # the usual loader is faster, since it has the bytecode
        return spec_from_file_location(name, path, loader=self)

    def get_filename(self, name: str) -> str:
        return self._paths[name]

    def get_data(self, path: str) -> bytes:
        return self._sources[path]
