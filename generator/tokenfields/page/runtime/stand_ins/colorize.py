"""What `traceback` asks of `_colorize`, whose themes are slow to build. The page has no terminal."""


class _NoColour(str):
    """A theme in which every section is another such theme, and every colour is the empty string."""

    def __getattr__(self, name: str) -> "_NoColour":
        return self


def get_theme(**options: object) -> _NoColour:
    return _NoColour()


def can_colorize(**options: object) -> bool:
    return False


def decolor(text: str) -> str:
    return text
