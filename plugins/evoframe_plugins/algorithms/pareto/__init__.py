"""Algorithms for several objectives."""

from typing import Any

import evoframe as ef


@ef.hookimpl
def register_algorithms() -> dict[str, Any]:
    return {}
