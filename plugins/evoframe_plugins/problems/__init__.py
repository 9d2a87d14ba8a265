"""Named problems."""

from typing import Any

import evoframe as ef
from evoframe_plugins.problems import (
    cec17,
    cec17mo,
    cmt,
    combinatorial,
    designs,
    dtlz,
    generated,
    ravines,
    rules,
    uci,
    zdt,
)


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
        **{f"cec17mo/{name}": cec17mo.loader(name) for name in cec17mo.PROBLEMS},
        "zdt1": zdt.zdt1,
        "zdt2": zdt.zdt2,
        "zdt3": zdt.zdt3,
        "zdt4": zdt.zdt4,
        "zdt6": zdt.zdt6,
        **{f"dtlz{number}": dtlz.loader(number) for number in dtlz.PROBLEMS},
    }
