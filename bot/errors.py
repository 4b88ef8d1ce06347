"""Errors that a person reads as they are: the cause and the fix, in a line or two."""


class Failure(Exception):
    """Something could not be done. The command line exits with 1."""


class BadUsage(Failure):
    """An argument or a setting is wrong. The command line exits with 2."""
