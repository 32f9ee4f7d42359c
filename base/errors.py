"""The one error that Foretrace raises for bad input or a missing tool."""


class ForetraceError(Exception):
    """A failure that the user can act on. The message names the file, the place and the cause."""
