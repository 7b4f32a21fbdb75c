"""The modes that an agent has switched on in the terminal, so that they can be switched off again."""

import re

_SEQUENCE = re.compile(rb"\x1b\[([?<>])([0-9;]{0,40})([hlum])")
_UNFINISHED = re.compile(rb"\x1b(\[[?<>]?[0-9;]{0,40})?\Z")
_ALTERNATE_SCREENS = (47, 1047, 1049)
_BRACKETED_PASTE = 2004
# Each mode that matters to whatever uses the terminal next, and whether it is normally on.
_USUAL = {
    **dict.fromkeys((1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2026, 2031, 2048), False),
    **dict.fromkeys((_BRACKETED_PASTE, *_ALTERNATE_SCREENS), False),
    **dict.fromkeys((7, 25), True),
}


class TerminalModes:
    def __init__(self) -> None:
        self._changed: set[int] = set()
        self._keyboards: list[bytes] = []  # the stack of kitty's keyboard protocol
        self._other_keys = b""  # xterm's modifyOtherKeys
        self._unfinished = b""

    def watch(self, data: bytes) -> None:
        data = self._unfinished + data
        unfinished = _UNFINISHED.search(data[-50:])
        self._unfinished = unfinished[0] if unfinished else b""
        for match in _SEQUENCE.finditer(data):
            numbers = [int(number) for number in match[2].split(b";") if number]
            match match[1] + match[3]:
                case b"?h" | b"?l":
                    for mode in _USUAL.keys() & numbers:
                        usual = (match[3] == b"h") == _USUAL[mode]
                        (self._changed.discard if usual else self._changed.add)(mode)
                case b">u":
                    self._keyboards = [*self._keyboards[-15:], match[0]]
                case b"<u":
                    del self._keyboards[-max([1, *numbers]) :]
                case b">m" if numbers[:1] == [4]:
                    self._other_keys = match[0] if any(numbers[1:]) else b""

    @property
    def bracketed_paste(self) -> bool:
        return _BRACKETED_PASTE in self._changed

    @property
    def alternate_screen(self) -> bool:
        return not self._changed.isdisjoint(_ALTERNATE_SCREENS)

    def undo(self) -> bytes:
        keys = b"\x1b[<u" * len(self._keyboards) + (b"\x1b[>4m" if self._other_keys else b"")
        return keys + self._switch(usual=True) + b"\x1b[0m"

    def redo(self) -> bytes:
        return self._switch(usual=False) + b"".join(self._keyboards) + self._other_keys

    def _switch(self, *, usual: bool) -> bytes:
        return b"".join(
            b"\x1b[?%d%b" % (mode, b"h" if _USUAL[mode] == usual else b"l") for mode in sorted(self._changed)
        )
