"""Upgrades the contents of older model files, from dict to dict."""

from typing import Any

import numpy as np

_MOST_LEVELS_IN_VERSION_1 = 100
_SPELLING_DEFAULTS = (None, None, (), (), (), False, None)  # The last None says that signs were not recorded.


def upgrade_model(contents: dict[str, Any], version: int) -> dict[str, Any]:
    """Return the contents of a version 1 model as version 2 has them.

    In version 1 every level had an input, and times were in UTC. The other keys that version 2 added have defaults.
    """
    contents["spelling"] = (*contents["spelling"], *_SPELLING_DEFAULTS[len(contents["spelling"]) :])
    features = contents["features"]
    counts = [len(column["levels"]) for column in features["columns"]]
    features["marked"] = np.repeat(np.arange(len(counts)), counts)
    features["marks"] = np.concatenate([np.arange(count, dtype=np.float64) for count in counts])
    for column, count in zip(features["columns"], counts, strict=True):
        column["is_open"] = count in (0, _MOST_LEVELS_IN_VERSION_1)
        column["zone"] = "UTC" if column["kind"] == "date" else None
    return contents
