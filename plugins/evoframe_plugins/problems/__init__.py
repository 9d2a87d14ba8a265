"""Named problems."""

from typing import Any

import evoframe as ef
from evoframe_plugins.problems import cec17, generated, ravines, rules, uci


@ef.hookimpl
def register_problems() -> dict[str, Any]:
    return {
        "parity<bits>": rules.parity,
        "tic-tac-toe": rules.tic_tac_toe,
        "breast-cancer": uci.breast_cancer,
        "ionosphere": uci.ionosphere,
        "credit": uci.credit,
        "heart": uci.heart,
        "blood": uci.blood,
        "monk1": rules.monk1,
        "monk2": rules.monk2,
        "monk3": rules.monk3,
        "twonorm": rules.twonorm,
        "ringnorm": rules.ringnorm,
        "rosenbrock": ravines.rosenbrock,
        "ravine": ravines.ravine,
        "generated": generated.generated,
        **{f"cec17/{name}": cec17.loader(name) for name in cec17.PROBLEMS},
    }
