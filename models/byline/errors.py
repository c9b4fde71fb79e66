"""The one exception that is meant for a user's eyes."""


class BylineError(Exception):
    """Something a user can put right. The message names the place, the cause and the remedy."""


def explained(error: BylineError | OSError) -> str:
    if isinstance(error, BylineError):
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror or error}"
