"""An agent described by a `[drivers.NAME]` table, with no code."""

import shlex
from collections.abc import Mapping, Sequence

from drivers.interface import Driver, Intent, Launch, Unsupported
from drivers.modes import MODES, Mode
from drivers.prompts import PROMPT_FILE, prompt_argument, prompt_path


class CommandDriver(Driver):
    """Runs `command`, then the mode's arguments, the model's, the human's and the prompt's."""

    verified = False
    plain_output = True

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        prompt: Sequence[str] = (),
        model: Sequence[str] = (),
        modes: Mapping[Mode, Sequence[str]] | None = None,
    ) -> None:
        self.name = name
        self.program = command[0]
        self.install_hint = f"install {command[0]}, or correct `command` under [drivers.{name}]"
        self.needs_prompt = bool(prompt)
        self._command, self._prompt, self._model, self._modes = command, prompt, model, modes or {}
        self.modes = {
            mode: f"as configured: {shlex.join(self._modes[mode]) or 'no arguments'}"
            for mode in MODES
            if mode in self._modes
        }

    def check(self, intent: Intent) -> None:
        if intent.mode not in self._modes:
            raise self._lacks(f"enforce {intent.mode} mode", f'modes.{intent.mode} = ["…"]')
        if intent.model and not _mentions(self._model, "{model}"):
            raise self._lacks("choose a model", 'model = ["--model", "{model}"]')
        if intent.prompt and intent.interactive and not self._takes_prompt():
            raise self._lacks("take a prompt on a terminal", 'prompt = ["--message", "{prompt}"]')

    def plan(self, intent: Intent) -> Launch:
        self.check(intent)
        argv = [*self._command, *self._modes[intent.mode]]
        if intent.model:
            argv += [word.replace("{model}", intent.model) for word in self._model]
        argv += intent.args
        if not intent.prompt:
            return Launch(argv=tuple(argv))
        text, files = prompt_argument(intent, intent.prompt)
        if _mentions(self._prompt, "{prompt_file}"):
            files = {PROMPT_FILE: intent.prompt}
        # The prompt goes in last, so that nothing in it is taken for a placeholder.
        path = str(prompt_path(intent))
        argv += [word.replace("{prompt_file}", path).replace("{prompt}", text) for word in self._prompt]
        if self._takes_prompt():
            return Launch(argv=tuple(argv), files=files)
        return Launch(argv=tuple(argv), stdin=intent.prompt)

    def _takes_prompt(self) -> bool:
        return _mentions(self._prompt, "{prompt}") or _mentions(self._prompt, "{prompt_file}")

    def _lacks(self, ability: str, line: str) -> Unsupported:
        hint = f"say how under [drivers.{self.name}], as in: {line}"
        return Unsupported(f"the driver {self.name} cannot {ability}", hint)


def _mentions(words: Sequence[str], placeholder: str) -> bool:
    return any(placeholder in word for word in words)
