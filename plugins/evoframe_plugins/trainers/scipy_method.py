"""The overstep search as a method for `scipy.optimize.minimize`."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import evoframe as ef
from evoframe_plugins.trainers.overstep import LAST_STEP, Overstep

_CONVERGED, _AT_MAXITER, _STUCK, _NOT_FINITE = range(4)
_STOPPED = 99  # As in SciPy.
_MESSAGES = {
    _CONVERGED: "The gradient is within gtol.",
    _AT_MAXITER: "It reached maxiter.",
    _STUCK: "No step along the gradient lowers the function.",
    _NOT_FINITE: "The function or its gradient is not finite.",
    _STOPPED: "The callback raised StopIteration.",
}


def minimize_overstep(
    fun: Callable[..., float],
    x0: ArrayLike,
    args: tuple[Any, ...] = (),
    jac: Callable[..., ArrayLike] | None = None,
    callback: Callable[..., None] | None = None,
    bounds: object = None,
    constraints: object = (),
    tol: float = 1e-5,
    gtol: float | None = None,
    maxiter: int | None = None,
    direction: str = "bisector",
    overshoot: float = 0.5,
    **unknown: object,
) -> Any:
    """Pass it as `method=`. Without `jac`, it uses finite differences. `gtol` bounds the gradient's largest entry."""
    from scipy.optimize import OptimizeResult, OptimizeWarning, approx_fprime

    # SciPy asks methods to accept any argument that it may add, so this cannot be an error.
    ignored = [name for name, value in unknown.items() if value is not None and name != "disp"]
    if ignored:
        warnings.warn(f"The overstep search ignores {', '.join(ignored)}.", OptimizeWarning, stacklevel=3)
    maxiter = 100_000 if maxiter is None else maxiter
    if bounds is not None or constraints:
        raise ef.EvoframeError("The overstep search takes no bounds or constraints here. For bounds, use ef.Task.")
    method, settings = Overstep(direction=direction, overshoot=overshoot).method()
    state = OptimizeResult(x=np.array(x0, np.float64), nit=0, nfev=0, njev=0, status=None)

    def value(point: Any) -> float:
        state.nfev += 1
        return float(np.asarray(fun(point.copy(), *args)).item())

    def look() -> None:
        state.fun = value(state.x)
        state.njev += 1
        gradient = jac(state.x.copy(), *args) if jac else approx_fprime(state.x, value)
        state.jac = np.asarray(gradient, np.float64).reshape(state.x.shape)

    # The search starts at the point that `look` has just seen, so it need not be evaluated twice.
    objective = ef.FunctionObjective(lambda point: state.fun if point is state.x else value(point), lambda _: state.jac)
    vectors = np.zeros((1, len(state.x)))
    numbers = np.zeros(1)
    failures = 0
    look()
    while state.status is None:
        if not np.isfinite([state.fun, *state.jac]).all():
            state.status = _NOT_FINITE
        elif np.abs(state.jac).max() <= (tol if gtol is None else gtol):
            state.status = _CONVERGED
        elif failures == 2:  # After one failure, it tries the steepest descent afresh.
            state.status = _STUCK
        elif state.nit >= maxiter:
            state.status = _AT_MAXITER
        else:
            state.x = state.x.copy()
            state.nit += 1
            method(objective, state.x, vectors, numbers, 1, *settings)
            failures = 0 if numbers[LAST_STEP] else failures + 1
            look()
            state.status = _report(callback, OptimizeResult(x=state.x, fun=state.fun)) if callback else None
    state.success = state.status == _CONVERGED
    state.message = _MESSAGES[state.status]
    return state


def _report(callback: Callable[..., None], progress: Any) -> int | None:
    """SciPy gives a custom method the user's callback as it is, in either of its two documented forms."""
    try:
        if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=progress)
        else:
            callback(progress.x)
    except StopIteration:
        return _STOPPED
    return None
