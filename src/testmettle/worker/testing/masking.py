"""Tells a test process which secrets to mask."""

from os import environ

from ...model.secrets import Secrets

_AT_START = dict(environ)


def secrets_so_far() -> Secrets:
    """Include those that the suite has put in the environment itself, as from a `.env` file."""
    return Secrets.of(_AT_START, environ)
