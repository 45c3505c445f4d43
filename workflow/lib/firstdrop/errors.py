"""The one error that users are meant to see."""


class FirstdropError(Exception):
    """A fault that the user can mend. Its message names the cause, and no traceback is shown."""
