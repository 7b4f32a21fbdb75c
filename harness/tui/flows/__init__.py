"""One coroutine for each action: ask, call, report. Each takes the controller and the selected row."""
