"""Failures that users can act on. Each message is one line naming the cause and the remedy."""


class NiidmslError(Exception):
    """The job could not be done."""


class UsageError(NiidmslError):
    """An option or a combination of options is wrong."""


class InputError(NiidmslError):
    """Footage, truth, a matrix or a saved model cannot be used."""


class OutputError(NiidmslError):
    """Results cannot be written without losing something."""
