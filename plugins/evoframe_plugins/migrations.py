"""These functions turn the states that earlier releases saved for the built-in parts into today's, dict to dict."""

from typing import Any

import numpy as np

import evoframe as ef

State = dict[str, Any]

_RENAMED_IN_VERSION_3 = {
    "is_eager": "is_active",
    "foothold": "last_finite",
    "arrivals": "accepted_migrants",
    "leader": "favoured",
    "guests": "migrants",
    "screening": "prescreening",
    "members": "population",
    "colony": "front",
    "vanguards": "searches",
    "trades": "is_position",
    "sorties": "subproblems",
    "sortie": "subproblem",
    "mark": "last_gain",
    "team": "portfolio",
    "teams": "portfolios",
    "accounts": "splits",
    "is_graft": "is_injected",
}
_RENAMED_PARTS = ("auto", "mo-auto", "cma-es", "mtes-kg", "shade", "quasi-newton")


@ef.hookimpl
def upgrade_parts(saved: dict[str, State], started: dict[str, State], version: int) -> dict[str, State]:
    states = {role: part["state"] for role, part in saved.items() if role in started and "state" in part}
    if version == 1 and "algorithm" in states:
        states |= _from_version_1(states["algorithm"], started)
    return {role: {"state": _from_version_2(started[role]["name"], state)} for role, state in states.items()}


def _from_version_2(name: str, state: State) -> State:
    if name not in _RENAMED_PARTS:
        return state
    state = dict(_rename(state))
    if "imports" in state:
        state["migration"] = {"tasks": state["imports"]}
    if "trail" in state:
        state["stagnation"] = state["trail"]
    if state.get("descent"):
        state["descent"]["merits"] = state["descent"]["trail"]
    if state.get("cma") and state["cma"]["C"].ndim == 1:
        state["cma"]["class"] = "DiagonalCma"
    return state


def _rename(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_rename, value))
    if not isinstance(value, dict):
        return value
    flat = value | value.get("ledger", {})  # A portfolio's schedule was a record of its own.
    return {_RENAMED_IN_VERSION_3.get(key, key): _rename(item) for key, item in flat.items()}


def _from_version_1(old: State, started: dict[str, State]) -> dict[str, State]:
    """Return the states of version 2, by role."""
    algorithm = started["algorithm"]
    new: State
    match algorithm["name"]:
        case "auto":
            return _auto(old, started)
        case "shade":
            new = {"solvers": list(map(_shade, old["solvers"]))}
        case "mtde-adkt":
            transfer = _dual_transfer(old["shared"], algorithm["settings"]["period"])
            new = {"solvers": list(map(_shade, old["solvers"])), "transfer": algorithm["state"]["transfer"] | transfer}
        case "cma-es":
            new = {"solvers": list(map(_boxed_cma, old["solvers"]))}
        case "mtes-kg":
            guidance = old["shared"] | {"generation": old["solvers"][0]["generation"], "tau": old["shared"]["counts"]}
            new = {"solvers": list(map(_boxed_cma, old["solvers"])), "guidance": guidance}
        case "pso" | "woa" | "aco":
            new = old | {"swarms": list(map(_swarm, old["swarms"]))}
        case "memetic":  # It has trained on the spare rows, so they can no longer pick.
            new = old | {"picks": [None] * len(algorithm["state"]["picks"])}
        case _:
            new = old
    return {"algorithm": new}


def _violations(costs: Any) -> Any:
    return np.where(costs < np.inf, 0.0, np.inf)


def _shade(old: State) -> State:
    (M_F, M_CR), (F, CR) = old["memory"], old["rates"]
    renamed = {"M_F": M_F, "M_CR": M_CR, "F": F, "CR": CR, "k": old["cell"], "u": old["children"]}
    return old | renamed | {"violations": _violations(old["costs"])}


def _cma(old: State) -> State:
    renamed = {"is_eager": "eager", "m": "mean", "g": "generation", "y": "steps", "x": "samples"}
    return old | {name: old[was] for name, was in renamed.items()}


def _boxed_cma(old: State) -> State:
    return _cma(old) | {"foothold": old["mean"] if old["generation"] else None}


def _dual_transfer(old: State, period: int) -> State:
    """Version 1 pooled a period's children, so each generation so far is given the pooled share."""
    success = old["won"] / np.maximum(old["tried"], 1) * ((old["generation"] - 1) % period)
    return old | {"m": old["centres"], "success": success}


def _swarm(old: State) -> State:
    """Each kind of swarm had its own names for what it kept."""
    new = dict(old)
    for kept, costs in ("own_best", "own_costs"), ("best", "cost"), ("archive", "costs"):
        if kept in old:
            new["kept"], values = np.atleast_2d(new.pop(kept)), np.atleast_1d(new.pop(costs))
            new["scores"] = values, _violations(values)
    return new


def _auto(old: State, started: dict[str, State]) -> dict[str, State]:
    """Each task's portfolio goes on with the SHADE and the CMA-ES that it had, and with their pending points."""
    fresh, shared = started["algorithm"]["state"], old["shared"]
    roles = [role for role in started if role.startswith("solver")]
    size = len(roles) // len(old["solvers"])
    states: dict[str, State] = {"algorithm": fresh}
    for task, (was, portfolio) in enumerate(zip(old["solvers"], fresh["portfolios"], strict=True)):
        migrants, points = was["migrant_count"], was["points"]
        own = len(points) - migrants
        portfolio["briefing"] |= {name: was[name] for name in ("budget", "spent", "best", "cost")}
        portfolio["briefing"]["violation"] = float(_violations(was["cost"]))
        portfolio |= {"is_settled": True, "points": points, "migrants": migrants}
        fresh["migration"]["tasks"][task] |= {
            "sources": [shared["sources"][task]] * migrants,
            "helper": shared["helpers"][task],
        }
        for at, role in enumerate(roles[task * size : (task + 1) * size]):
            if started[role]["name"] == "shade":
                turn, state = 0, {"shade": _shade(was["shade"])}
            elif started[role]["name"] == "cma-es" and was["cma"]:
                turn, state = 1, {"cma": _cma(was["cma"])}
                if shared["sizes"][task] and was["turn"] == turn:
                    state["cma"] |= {name: state["cma"][name][:own] for name in ("z", "y", "x")}
                    state["screening"] = {
                        "points": points[:own],
                        "costs": np.full(own, np.inf),
                        "waiting": np.arange(own),
                    }
            else:
                continue
            states[role] = state | {"trail": {"levels": was["trails"][turn], "is_feasible": True}}
            portfolio["is_running"][at] = True
            if was["turn"] == turn:
                portfolio["turns"] = [(at, own)]
    return states
