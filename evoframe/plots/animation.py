"""Draws an episode as a GIF."""

from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageDraw

Scene = Sequence[Sequence[tuple[float, float]]]

_LARGEST = np.array([560, 360])  # Pixels.
_MARGIN = 24
_THICKNESS = 5
_SUPERSAMPLING = 3  # Lines are drawn this much larger and then shrunk, which smooths them.
_COLOURS = "#b0b0b0", "#404040", "#1f77b4", "#d62728", "#2ca02c", "#9467bd"
_FRAME_MILLISECONDS = 40


def draw_scenes(scenes: Sequence[Scene]) -> Iterator[Image.Image]:
    """Yield a picture of each scene's lines, all in one view. The first line is pale, to serve as the ground."""
    points = np.concatenate([line for scene in scenes for line in scene])
    corner = np.array([points[:, 0].min(), points[:, 1].max()])
    extent = np.maximum(np.ptp(points, axis=0), 1e-9)
    zoom = ((_LARGEST - 2 * _MARGIN) / extent).min()
    width, height = _SUPERSAMPLING * np.rint(zoom * extent + 2 * _MARGIN).astype(int)
    for scene in scenes:
        picture = Image.new("RGB", (width, height), "white")
        pen = ImageDraw.Draw(picture)
        for number, line in enumerate(scene):
            pixels = _SUPERSAMPLING * ((np.array(line) - corner) * [zoom, -zoom] + _MARGIN)
            colour = _COLOURS[number % len(_COLOURS)]
            pen.line(pixels.ravel().tolist(), colour, _SUPERSAMPLING * _THICKNESS, joint="curve")
            for end in pixels[0], pixels[-1]:
                pen.circle(end.tolist(), _SUPERSAMPLING * _THICKNESS / 2, colour)
        yield picture.reduce(_SUPERSAMPLING)


def write_animation(frames: Iterable[Image.Image], file: BinaryIO) -> None:
    first, *rest = (frame.quantize(64, Image.Quantize.FASTOCTREE) for frame in frames)
    first.save(file, "GIF", save_all=True, append_images=rest, duration=_FRAME_MILLISECONDS, loop=0, optimize=False)
