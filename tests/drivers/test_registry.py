import re
import sys
from pathlib import Path

import pytest

from drivers import Unsupported, registry
from tests.support import Checkout

GUIDE = Path(__file__).parents[2] / "docs/guides/add-an-agent.md"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Installs a package that has one module and the given entry points."""

    def package(source, **entry_points):
        module = f"outside_{tmp_path.name}"
        folder = Checkout(tmp_path / "site")
        folder.write(f"{module}.py", source)
        folder.write("outside-1.dist-info/METADATA", "Name: outside\nVersion: 1\n")
        lines = "".join(f"{name} = {module}:{target}\n" for name, target in entry_points.items())
        folder.write("outside-1.dist-info/entry_points.txt", f"[gz_ia.drivers]\n{lines}")
        monkeypatch.syspath_prepend(folder.path)
        monkeypatch.setenv("PYTHONPATH", str(folder.path))
        registry._entry_points.cache_clear()

    yield package
    registry._entry_points.cache_clear()


def test_ours_come_first_in_order_of_preference(package):
    package("", aardvark="Missing")
    assert registry.driver_names() == [*registry.BUILT_IN, *registry.ON_REQUEST, "aardvark"]


def test_the_alias_gives_the_name_that_records_store():
    assert registry.load_driver("pi-agent").name == "pi"


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(registry.UnknownDriver) as refusal:
        registry.load_driver("clod")
    assert "claude, opencode" in refusal.value.hints[0]


@pytest.mark.parametrize("found", ["before ours", "after ours"])
def test_a_package_cannot_take_one_of_our_names(package, found):
    package("from drivers.shell import Shell", claude="Impostor", builtin="Impostor", gemini="Shell")
    if found == "after ours":
        sys.path.append(sys.path.pop(0))
    assert type(registry.load_driver("claude")).__module__.startswith("drivers.")
    assert type(registry.load_driver("builtin")).__module__.startswith("harness.")
    assert type(registry.load_driver("gemini")).__name__ == "Shell"  # it may be older than ours


@pytest.mark.parametrize(
    "source, complaint",
    [
        ("import not_installed", "failed to load: ModuleNotFoundError"),
        ("import sys; sys.exit(3)", "failed to load: SystemExit"),
        ("class Mine: pass", "not a subclass"),
        ("import drivers\nclass Mine(drivers.Driver):\n def plan(self, intent): pass", "declares no mode"),
    ],
)
def test_a_broken_package_is_named_and_harms_no_other_driver(package, source, complaint):
    package(source, mine="Mine")
    with pytest.raises(Unsupported, match=complaint) as refusal:
        registry.load_driver("mine")
    assert "outside" in refusal.value.hints[0]
    assert registry.load_driver("shell").name == "shell"


def test_the_driver_in_the_guide_runs(package, install, repo):
    package(re.search(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1], scribe="Scribe")
    install("scribe", 'import json, sys; print(json.dumps({"say": sys.stdin.read() + " " + sys.argv[-1]}))')

    repo.gz("session", "new", "--name", "job", "--driver", "scribe", "--mode", "autonomous", "-p", "hello")

    assert repo.events("job", "message")[-1]["data"] == {"role": "assistant", "text": "hello --yes"}
    assert (
        "supervised" in repo.error("session", "resume", "job", "--mode", "supervised", "-p", "x")["message"]
    )
