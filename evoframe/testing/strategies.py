"""These hypothesis strategies favour the edges that break parts, and shrink towards few and equal members."""

from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from evoframe.arrays import Genomes
from evoframe.jit import frozen
from evoframe.networks.architecture import Architecture
from evoframe.networks.kernels.layers import ACTIVATIONS, OUTPUTS
from evoframe.networks.network import Network
from evoframe.parts.contracts import Encoding, EncodingTags
from evoframe.parts.guards.base import Guard
from evoframe.parts.population import Population

SEEDS = st.integers(0, 2**32 - 1)

_COSTS = st.one_of(st.sampled_from([0.0, 1.0, -1.0, np.inf]), st.floats(-1e6, 1e6, allow_subnormal=False))


@st.composite
def architectures(draw: st.DrawFn, max_width: int = 9, max_hidden: int = 3) -> Architecture:
    """Draw an architecture with any activations, and from no hidden layer to `max_hidden`."""
    sizes = draw(st.lists(st.integers(1, max_width), min_size=2, max_size=max_hidden + 2))
    outputs = OUTPUTS if sizes[-1] > 1 else ACTIVATIONS
    return Architecture(tuple(sizes), draw(st.sampled_from(ACTIVATIONS)), draw(st.sampled_from(outputs)))


@st.composite
def networks(draw: st.DrawFn, shapes: st.SearchStrategy[Architecture] | None = None, limit: float = 5) -> Network:
    """Draw a network with weights within ±limit, which must be exact in float32."""
    shape = draw(architectures() if shapes is None else shapes)
    return Network(shape, draw(arrays(np.float32, shape.weight_count, elements=st.floats(-limit, limit, width=32))))


@st.composite
def genomes(draw: st.DrawFn, encoding: Encoding, count: int | None = None) -> Genomes:
    """Draw a read-only batch for a started encoding. Some genomes may be twins, and real genes at their bounds."""
    count = draw(st.integers(1, 9)) if count is None else count
    rng = np.random.default_rng(draw(SEEDS))
    batch = np.array(encoding.sample(count, rng))
    if (
        batch.dtype.kind == "f"
        and not EncodingTags.of(encoding.part if isinstance(encoding, Guard) else encoding).is_valid
    ):
        for bound in encoding.lower, encoding.upper:
            pushed = (rng.random(batch.shape) < draw(st.sampled_from([0, 0.3, 1]))) & np.isfinite(bound)
            batch = np.where(pushed, bound, batch)
    batch[: draw(st.integers(1, count))] = batch[0]
    return frozen(batch)


@st.composite
def populations(draw: st.DrawFn, encoding: Encoding, tasks: int = 1, size: int | None = None) -> Population:
    """Draw `size` members for each task in turn. Costs may tie, and be zero, negative or +inf."""
    size = draw(st.integers(2, 9)) if size is None else size
    costs: Any = draw(arrays(np.float64, tasks * size, elements=_COSTS))
    return Population(draw(genomes(encoding, tasks * size)), costs, np.arange(tasks).repeat(size))
