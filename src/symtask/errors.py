"""The one error that blames the input rather than the program."""


class InputError(ValueError):
    """Data, options or a file that cannot be used. The message is one sentence that names the cause."""
