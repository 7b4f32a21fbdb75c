"""Keep an agent's run away from the human's repository: guard rails, a leak report and a sandbox.

docs/explanation/isolation.md says what each layer does and does not stop.
"""
