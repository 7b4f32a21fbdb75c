"""How much an agent may do without asking, strictest first."""

from typing import Literal, get_args

Mode = Literal["readonly", "supervised", "autonomous"]
MODES: tuple[Mode, ...] = get_args(Mode)
