import asyncio
import inspect
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness.tui.dialogs import base
from tests.harness.runs.conftest import hide_program, runs, sandbox  # noqa: F401
from tests.harness.tui.driving import Sessions


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture
def sessions(runs, repo, monkeypatch):  # noqa: F811
    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(base, "KEY_DELAY", 0)
    return Sessions(runs)


@pytest.fixture(autouse=True)
def no_work_on_the_ui_thread(home, monkeypatch):
    """In every test here: the running dashboard starts no process and touches no file where it draws."""
    offences = []

    def watched(function):
        def wrapper(*args, **kwargs):
            if threading.current_thread() is threading.main_thread() and (caller := _dashboard_frame()):
                offences.append(f"{function.__qualname__} from {caller}")
            return function(*args, **kwargs)

        return wrapper

    for owner, name in ((subprocess.Popen, "__init__"), (Path, "open"), (os, "open"), (os, "listdir")):
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    yield
    assert not offences


def _dashboard_frame():
    found, frame = None, sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("importlib"):
            return None
        if module.startswith("textual"):  # so the app is running, and this is not a test's own call
            return found
        if module.startswith("harness.tui"):
            found = found or f"{module}:{frame.f_lineno}"
        frame = frame.f_back
    return None
