"""Another machine, reached by the user's own `ssh` and its settings."""

import hashlib
import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from harness.core.errors import HarnessError
from harness.hosts.backend import Status
from harness.hosts.client import complaint, run_client
from harness.project.settings import HostSettings
from harness.sessions.socket_folder import runtime_dir

_OWN_FAILURE = 255
_OPTIONS = {
    "BatchMode": "yes",
    "ConnectTimeout": "10",
    "ConnectionAttempts": "1",
    "ServerAliveInterval": "2",
    "ServerAliveCountMax": "4",
    "ControlMaster": "auto",
    "LogLevel": "ERROR",
    "ForwardAgent": "no",
    "ForwardX11": "no",
    "ClearAllForwardings": "yes",
    "Tunnel": "no",
    "PermitLocalCommand": "no",
    "RemoteCommand": "none",
}
# An older ssh refuses these, so each is given only to one that lists it.
_NEWER_OPTIONS = {
    "ForkAfterAuthentication": "no",
    "GSSAPIDelegateCredentials": "no",
    "SessionType": "default",
    "StdinNull": "no",
}
# What ssh itself needs, and what describes the terminal and the language.
_HARMLESS = re.compile(
    "PATH|HOME|USER|SHELL|SSH_AUTH_SOCK|TERM|COLORTERM|LANG|LC_(ALL|COLLATE|CTYPE|MESSAGES|NUMERIC|TIME)"
)

# Runs "$@" with the PATH and the variables of a login. The profile gets none of the three streams, so it
# can neither print into them nor read from them. A shell that is not listed may not take -l with -c.
_LOGIN = """\
case ${SHELL##*/} in bash | zsh | fish | ksh) shell=$SHELL ;; *) shell=/bin/sh ;; esac
export GZ_IA_LOGIN='exec <&7 >&8 2>&9 7<&- 8>&- 9>&-; unset GZ_IA_LOGIN; PATH=$PATH:$HOME/.local/bin; '"$1"
exec "$shell" -l -c 'exec /bin/sh -c "$GZ_IA_LOGIN"' 7<&0 8>&1 9>&2 </dev/null >/dev/null 2>&1
"""
_DELETE = 'folder=$HOME/.local/share/gz-ia/hosted/${1:?}; chmod -R u+rwX "$folder" 2>&-; rm -rf "$folder"'

# What ssh prints, and the next step. Trying again later helps with none of these.
_REFUSALS = {
    "HOST IDENTIFICATION HAS CHANGED": "the host's key has changed: find out why before ssh-keygen -R",
    "Host key verification failed": "connect once with ssh yourself, to check and accept the host's key",
    "Permission denied (": "ssh must log in without asking: use ssh-copy-id, or unlock your key with ssh-add",
    "Too many authentication failures": "name the key in ~/.ssh/config, with IdentityFile and IdentitiesOnly",
    "Bad configuration option": "correct that line of your ssh settings",
    "Bad owner or permissions": "make that file yours alone, with chmod 600",
}
_OUTAGES = {
    "Could not resolve hostname": "check your network, and the host's name in `ssh =` and in ~/.ssh/config",
    "Connection refused": "check that sshd runs there, and its Port in ~/.ssh/config",
    "Connection closed": "if it is behind a jump host, check that ssh logs in to that one without asking",
}


class Ssh:
    shared = True

    def __init__(self, name: str, settings: HostSettings) -> None:
        assert settings.ssh
        self._name = name
        self._destination = settings.ssh

    def address(self) -> dict[str, str]:
        said = dict(line.partition(" ")[::2] for line in self._settings.splitlines())
        return {key: said[key] for key in ("user", "hostname", "port", "proxyjump") if key in said}

    def create(self, place: str, project: str) -> None:
        """The gz-ia there makes its own folder."""

    def status(self, place: str) -> Status:
        return Status("ready")

    def command(self, place: str, args: Sequence[str], *, terminal: bool = False) -> list[str]:
        program, *rest = args
        start = f"~/{shlex.quote(program[2:])}" if program.startswith("~/") else shlex.quote(program)
        line = f"{start} {shlex.join(rest)}"
        # ssh ends with 255 if a signal ends its command, so a shell stays to make Ctrl-C the usual 130.
        line = f"trap : INT QUIT; {line}; exit" if terminal else f"exec {line}"
        script = f"set -- {shlex.quote(line)}\n{_LOGIN}"
        return [*self._ssh, "-tt" if terminal else "-T", "--", self._destination, _for_any_shell(script)]

    def delete(self, place: str) -> None:
        result = run_client(self._name, self.command(place, ["sh", "-c", _DELETE, "sh", place]), seconds=300)
        if result.returncode:
            raise failure(self._name, result.stderr, result.returncode)

    def places(self, project: str) -> list[str]:
        return [project]

    @cached_property
    def _settings(self) -> str:
        shown = run_client(self._name, ["ssh", "-G", "--", self._destination], seconds=15)
        if shown.returncode:
            message = f"ssh refuses its settings for {self._name}: {complaint(shown.stderr)}"
            raise HarnessError("host", message, f"to see for yourself: {shlex.join(shown.args)}")
        return shown.stdout

    @cached_property
    def _ssh(self) -> list[str]:
        config: dict[str, list[str]] = {}
        for line in self._settings.splitlines():
            key, _, value = line.partition(" ")
            config.setdefault(key, []).append(value)

        options = _OPTIONS | {key: value for key, value in _NEWER_OPTIONS.items() if key.lower() in config}
        if config.get("controlpersist", ["no"]) == ["no"]:
            options["ControlPersist"] = "60"
        if "setenv" in config:  # the first SetEnv wins, and cannot be empty
            kept = [
                pair for pair in config["setenv"] if re.fullmatch(rf"({_HARMLESS.pattern})=[\w.-]+", pair)
            ]
            options["SetEnv"] = " ".join(kept) or "GZ_IA="
        flags = [f"-o{key}={value}" for key, value in options.items()]
        if "controlpath" not in config:
            # Not ssh's own %C, which is the same for two machines of one name behind different jump hosts.
            socket = runtime_dir() / f"ssh-{hashlib.sha256(self._settings.encode()).hexdigest()[:16]}"
            flags += ["-S", str(socket).replace("%", "%%")]
        # No flag takes back a SendEnv, so ssh is started without those variables.
        unset = [word for name in _sent(config.get("sendenv", [])) for word in ("-u", name)]
        # BatchMode does not reach the ssh of a ProxyJump, which would ask on the terminal.
        return ["env", *unset, "SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force", "ssh", *flags]


def explain(stderr: str, code: int) -> list[str]:
    """The next step after ssh has ended like this, if the failure is ssh's own and a usual one."""
    hints = [hint for text, hint in (_REFUSALS | _OUTAGES).items() if text in stderr]
    return hints[:1] if code == _OWN_FAILURE else []


def failure(name: str, stderr: str, code: int) -> HarnessError:
    """The error for a command that failed on that host: `unreachable` if trying later may help."""
    said, hints = complaint(stderr) or f"ssh ended with {code}", explain(stderr, code)
    if code == _OWN_FAILURE and not any(text in stderr for text in _REFUSALS):
        return HarnessError("unreachable", f"{name} does not answer: {said}", *hints)
    return HarnessError("host", f"{name} refused: {said}", *hints)


def _sent(patterns: list[str]) -> list[str]:
    names = (name for name in os.environ if not _HARMLESS.fullmatch(name))
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


def _for_any_shell(script: str) -> str:
    """sshd gives the command to the user's shell. fish and csh each read some characters within quotes."""
    escaped = re.sub(rb"[^ -~]|['\\!]", lambda found: rb"\0%03o" % found[0][0], os.fsencode(script))
    return f"""exec /bin/sh -c 'eval "$(printf %b "$1")"' sh '{escaped.decode()}'"""
