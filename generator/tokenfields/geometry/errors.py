"""The one error type for mistakes that a user can put right."""


class TokenfieldsError(ValueError):
    """Its message names the cause and is shown as it stands, without a traceback."""


class TooManyCellsError(TokenfieldsError):
    """More tokens own part of the sphere than the geometry is built for."""

    def __init__(self, limit: int, kind: str = "") -> None:
        super().__init__(f"More than {limit:,} tokens have area, which is the limit{kind}.")
