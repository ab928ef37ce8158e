"""The one error that the command line shows without a traceback."""


class CannotRun(Exception):
    """Its message says what is wrong and what to do, in words for the user."""
