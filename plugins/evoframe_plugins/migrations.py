"""These functions turn the states that earlier releases saved for the built-in parts into today's."""

import evoframe as ef


@ef.hookimpl
def register_algorithms() -> None:
    pass
