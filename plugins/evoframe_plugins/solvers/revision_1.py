"""From the state that revision 1 of these algorithms saved to today's records."""

import numpy as np

from evoframe_plugins.solvers.stateful import State


def shade(old: State) -> State:
    return {
        "pool": old["pool"],
        "filled": old["filled"],
        "costs": old["costs"],
        "violations": np.where(old["costs"] < np.inf, 0.0, np.inf),
        "M_F": old["memory"][0],
        "M_CR": old["memory"][1],
        "k": old["cell"],
        "u": old["children"],
        "F": old["rates"][0],
        "CR": old["rates"][1],
        "won": old["won"],
    }


def cma(old: State) -> State:
    renamed = {"is_eager": "eager", "m": "mean", "g": "generation", "y": "steps", "x": "samples"}
    same = "size", "sigma", "C", "B", "D", "p_sigma", "p_c", "z"
    return {name: old[name] for name in same} | {name: old[was] for name, was in renamed.items()}


def boxed_cma(old: State) -> State:
    return cma(old) | {"ranking": old["ranking"], "foothold": old["mean"] if old["generation"] else None}
