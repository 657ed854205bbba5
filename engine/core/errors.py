"""The exception type for errors that are shown to the user."""


class Refusal(ValueError):
    """A request that cannot be met. The message is a sentence: what happened and what to try."""
