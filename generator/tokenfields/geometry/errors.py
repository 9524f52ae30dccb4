"""The one error type for mistakes that a user can put right."""


class TokenfieldsError(ValueError):
    """Its message names the cause and is shown as it stands, without a traceback."""
