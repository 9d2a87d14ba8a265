"""Plugin authors find here the conformance suite, and hypothesis strategies for tests of their own."""

from importlib.util import find_spec

from evoframe.errors import EvoframeError

if not find_spec("hypothesis"):
    raise EvoframeError("The conformance suite needs hypothesis: pip install hypothesis, or the extra 'testing'.")

from evoframe.testing.strategies import architectures, genomes, networks, populations
from evoframe.testing.suite import ConformanceError, check, conformance

__all__ = ["ConformanceError", "architectures", "check", "conformance", "genomes", "networks", "populations"]
