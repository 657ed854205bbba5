"""The command line. Qt is loaded only by the commands that draw."""

from .group import main

__all__ = ["main"]
