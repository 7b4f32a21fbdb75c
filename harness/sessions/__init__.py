"""What is stored about a session: its record, its event log and its approvals."""
