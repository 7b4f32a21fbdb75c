"""One coroutine for each action: ask, make the call, report. Each takes the desk and the selected row."""
