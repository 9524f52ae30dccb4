"""What Pyodide's start-up asks of its event loop. The page's Python is synchronous."""


def _initialize_event_loop() -> None:
    """There is none to start."""
