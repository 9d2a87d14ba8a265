"""Registers the built-in problems by name."""

from typing import Any

import evoframe as ef
from evoframe_plugins.problems import cec17, cmt, combinatorial, designs, fronts, landscapes, tables


@ef.hookimpl
def register_problems() -> dict[str, Any]:
    return {
        "parity<bits>": tables.parity,
        "tic-tac-toe": tables.tic_tac_toe,
        "breast-cancer": tables.breast_cancer,
        "ionosphere": tables.ionosphere,
        "credit": tables.credit,
        "heart": tables.heart,
        "blood": tables.blood,
        "monk1": tables.monk1,
        "monk2": tables.monk2,
        "monk3": tables.monk3,
        "twonorm": tables.twonorm,
        "ringnorm": tables.ringnorm,
        "rosenbrock": landscapes.rosenbrock,
        "ravine": landscapes.ravine,
        "generated": landscapes.generated,
        "welded-beam": designs.welded_beam,
        "pressure-vessel": designs.pressure_vessel,
        "knapsack": combinatorial.knapsack,
        "salesman": combinatorial.salesman,
        **{f"cmt/{number}": cmt.make_problem(number) for number in cmt.PROBLEMS},
        **{f"cec17/{name}": cec17.make_problem(name) for name in cec17.PROBLEMS},
        **{f"cec17mo/{name}": cec17.make_front_problem(name) for name in cec17.FRONT_PROBLEMS},
        "zdt1": fronts.zdt1,
        "zdt2": fronts.zdt2,
        "zdt3": fronts.zdt3,
        "zdt4": fronts.zdt4,
        "zdt6": fronts.zdt6,
        **{f"dtlz{number}": fronts.make_dtlz(number) for number in fronts.DTLZ},
    }
