"""Defines classic engineering designs, each as related tasks under several loads. Units are inches and pounds.

Each constraint is a ratio to its limit, less 1, so that violations of different kinds can be added.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

import evoframe as ef
from evoframe_plugins.arrays import Reals

_OVERHANG = 14
_YOUNG = 30e6
_SHEAR_MODULUS = 12e6
_MOST_SHEAR = 13_600
_MOST_STRESS = 30_000
_MOST_DEFLECTION = 0.25
_PLATE = 0.0625  # Steel comes in multiples of this thickness.


def welded_beam(loads: Sequence[float] = (6000, 5000, 7000)) -> list[ef.Task]:
    """Find the cheapest weld (height, length) and bar (depth, thickness) for each load. At 6000 it is 1.724852."""
    return [
        ef.Task(
            _beam_cost,
            [0.1] * 4,
            [2, 10, 10, 2],
            constraints=partial(_beam_limits, load=load),
            name=f"beam, {load:g} lb",
            noisy=False,
        )
        for load in _check_numbers("loads", loads)
    ]


def pressure_vessel(volumes: Sequence[float] = (1_296_000, 1_000_000, 1_600_000)) -> list[ef.Task]:
    """Find the cheapest shell and head (in plates), radius and length for each volume. The first is 6059.714."""
    return [
        ef.Task(
            _vessel_cost,
            [1, 1, 10, 10],
            [99, 99, 200, 200],
            integers=[0, 1],
            constraints=partial(_vessel_limits, volume=volume),
            name=f"vessel, {volume:,.0f} in³",
            noisy=False,
        )
        for volume in _check_numbers("volumes", volumes)
    ]


def _check_numbers(name: str, values: Sequence[float]) -> list[float]:
    listed = np.ravel(values).tolist()
    ef.check_number(f"The number of {name}", len(listed), 1)
    for value in listed:
        ef.check_number(f"Each of the {name}", value, 1, 1e9)
    return listed  # type: ignore[no-any-return]


def _beam_cost(x: Reals) -> Reals:
    height, length, depth, thickness = x.T
    return 1.10471 * height**2 * length + 0.04811 * depth * thickness * (_OVERHANG + length)  # type: ignore[no-any-return]


def _beam_limits(x: Reals, load: float) -> Reals:
    height, length, depth, thickness = x.T
    radius = np.hypot(length / 2, (height + depth) / 2)
    polar_moment = 2 * np.sqrt(2) * height * length * (length**2 / 12 + (height + depth) ** 2 / 4)
    direct = load / (np.sqrt(2) * height * length)
    torsional = load * (_OVERHANG + length / 2) * radius / polar_moment
    shear = np.sqrt(direct**2 + direct * torsional * length / radius + torsional**2)
    stress = 6 * load * _OVERHANG / (thickness * depth**2)
    deflection = 4 * load * _OVERHANG**3 / (_YOUNG * depth**3 * thickness)
    twist = depth / (2 * _OVERHANG) * np.sqrt(_YOUNG / (4 * _SHEAR_MODULUS))
    buckling_load = 4.013 * _YOUNG * depth * thickness**3 / (6 * _OVERHANG**2) * (1 - twist)
    material = 0.10471 * height**2 + 0.04811 * depth * thickness * (_OVERHANG + length)
    ratios = (
        shear / _MOST_SHEAR,
        stress / _MOST_STRESS,
        height / thickness,
        material / 5,
        0.125 / height,
        deflection / _MOST_DEFLECTION,
        load / buckling_load,
    )
    return np.column_stack([ratio - 1 for ratio in ratios])


def _vessel_cost(x: Reals) -> Reals:
    shell, head, radius, length = (x * [_PLATE, _PLATE, 1, 1]).T
    material = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return material + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius  # type: ignore[no-any-return]


def _vessel_limits(x: Reals, volume: float) -> Reals:
    shell, head, radius, length = (x * [_PLATE, _PLATE, 1, 1]).T
    capacity = np.pi * radius**2 * (length + 4 / 3 * radius)
    ratios = 0.0193 * radius / shell, 0.00954 * radius / head, volume / capacity
    return np.column_stack([ratio - 1 for ratio in ratios])
