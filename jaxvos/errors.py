"""Errors whose message is meant for the user: one line that names the cause."""


class JaxvosError(Exception):
    """Base of every error that jaxvos raises on purpose."""


class UsageError(JaxvosError, ValueError):
    """The call is wrong: a missing input, an unknown class, an ambiguous tags file."""


class VideoError(JaxvosError):
    """One video cannot be processed. The rest of the collection can."""


class WeightsError(JaxvosError):
    """A network's weights are missing, damaged or of another architecture."""
