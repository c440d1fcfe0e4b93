"""The runner's failures."""


class BoardError(Exception):
    """A board could not be prepared or started, or it died. The text is for the user."""


class BoardTimeout(BoardError):
    """A command did not end in time, and the board was switched off."""
