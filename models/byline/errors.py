"""The one exception that is meant for a user's eyes."""


class BylineError(Exception):
    """Something a user can put right. The message names the place, the cause and the remedy."""
