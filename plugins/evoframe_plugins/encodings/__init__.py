"""This plugin offers the encodings, which hold a solution to any task in one genome."""

from typing import Any

import evoframe as ef
from evoframe_plugins.encodings.box import Box
from evoframe_plugins.encodings.discrete import BitString, Order
from evoframe_plugins.encodings.hybrid import Hybrid
from evoframe_plugins.encodings.named import Named
from evoframe_plugins.encodings.settings import Settings
from evoframe_plugins.encodings.uda import UDA


@ef.hookimpl
def register_encodings() -> dict[str, Any]:
    return {
        "named": Named,
        "bits": BitString,
        "permutation": Order,
        "box": Box,
        "uda": UDA,
        "hybrid": Hybrid,
        "settings": Settings,
    }
