"""Keep an agent's run away from the human's repository: guard rails, a leak report and a sandbox.

docs/isolation.md says what each layer does and does not stop.
"""

from harness.runs.containment.bubblewrap import choose_sandbox, sandbox_problem
from harness.runs.containment.leaks import Leak
from harness.runs.containment.remedies import sandbox_remedies
from harness.runs.containment.run import Containment, recover_containment

__all__ = [
    "Containment",
    "Leak",
    "choose_sandbox",
    "recover_containment",
    "sandbox_problem",
    "sandbox_remedies",
]
