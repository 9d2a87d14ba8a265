"""What compiled operators need of an encoding."""

from typing import Any

import evoframe as ef


def real_genomes(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    lower = encoding.lower
    if lower.dtype.kind != "f":
        raise ef.EvoframeError(
            f"{operator} needs real genes, and the encoding's are {lower.dtype}. Set another crossover and mutation."
        )
    return checked_genomes(genomes, encoding, operator, *leading)


def checked_genomes(genomes: ef.Genomes, encoding: ef.Encoding, operator: str, *leading: int) -> ef.Genomes:
    """The genomes, fit for a kernel that checks no index. `leading` is the length of any axes before the batch."""
    lower = encoding.lower
    if genomes.shape[:-2] != leading or genomes.shape[-1:] != lower.shape:
        raise ef.EvoframeError(f"{operator} takes an array shaped {(*leading, 'n', len(lower))}, not {genomes.shape}.")
    return ef.frozen(genomes, lower.dtype)


@ef.inlined
def clip(value: Any, lower: Any, upper: Any) -> Any:
    value = lower if value < lower else value
    return upper if value > upper else value
