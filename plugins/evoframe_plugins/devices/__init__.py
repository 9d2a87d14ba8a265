"""This plugin offers other hardware on which to evaluate populations."""

from typing import Any

import evoframe as ef
from evoframe_plugins.devices.cuda import Cuda


@ef.hookimpl
def register_devices() -> dict[str, Any]:
    return {"cuda": Cuda}
