"""Named problems."""

from typing import Any

import evoframe as ef
from evoframe_plugins.problems import rules, uci


@ef.hookimpl
def register_problems() -> dict[str, Any]:
    return {
        "parity<bits>": rules.parity,
        "tic-tac-toe": rules.tic_tac_toe,
        "breast-cancer": uci.breast_cancer,
        "ionosphere": uci.ionosphere,
        "credit": uci.credit,
    }
