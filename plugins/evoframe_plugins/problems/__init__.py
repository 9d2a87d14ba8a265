"""Named problems."""

from typing import Any

import evoframe as ef
from evoframe_plugins.problems import cec17, cmt, combinatorial, designs, generated, ravines, rules, uci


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
        "welded-beam": designs.welded_beam,
        "pressure-vessel": designs.pressure_vessel,
        "knapsack": combinatorial.knapsack,
        "salesman": combinatorial.salesman,
        **{f"cmt/{number}": cmt.loader(number) for number in cmt.PROBLEMS},
        **{f"cec17/{name}": cec17.loader(name) for name in cec17.PROBLEMS},
    }
