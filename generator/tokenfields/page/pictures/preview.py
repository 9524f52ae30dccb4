"""The picture that a link to the page shows: a scene's fields on the globe and on the equal-area map."""

import struct
import zlib

import numpy as np

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.geometry.arrays import Floats, Ints
from tokenfields.geometry.cells.winners import owners_at
from tokenfields.geometry.sphere import from_degrees
from tokenfields.output.ownership import png_chunk, sealed_image
from tokenfields.page.pictures.palette import PALETTE

WIDTH, HEIGHT = 1200, 630
DESCRIPTION = "A globe and a round map of it, divided into coloured fields, one for each token that can win."

RADIUS = 270
GLOBE, MAP = (310, 315), (890, 315)
"""The centres of the two discs, in pixels."""

_SAMPLES = 2  # along each side of a pixel
_PAPER, _INK = "#ffffff", "#1b1f2a"


def preview_png(scene: Scene) -> bytes:
    owners = _owners(scene)
    colours = np.where(owners < 0, len(PALETTE), scene.get(quantities.colours)[owners])
    for step in ((0, 2), (2, 0), (0, -2), (-2, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        colours[owners != np.roll(owners, step, axis=(0, 1))] = len(PALETTE) + 1
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in (*PALETTE, _PAPER, _INK)], np.uint16)
    sums = rgb[colours].reshape(HEIGHT, _SAMPLES, WIDTH, _SAMPLES, 3).sum(axis=(1, 3))
    return sealed_image(image_chunks([row.tobytes() for row in (sums // _SAMPLES**2).astype(np.uint8)]))


def _owners(scene: Scene) -> Ints:
    """The token at each sample, and -1 outside the discs."""
    vocabulary = scene.get(quantities.vocabulary)
    longitude, latitude = scene.settings.view
    ahead, east = from_degrees(longitude, latitude), from_degrees(longitude + 90, 0)
    frame = np.array([east, np.cross(ahead, east), ahead])
    across, down = ((np.arange(size * _SAMPLES) + 0.5) / _SAMPLES for size in (WIDTH, HEIGHT))
    owners = np.full((len(down), len(across)), -1)
    for (left, top), unproject in ((GLOBE, _orthographic), (MAP, _equal_area)):
        x, y = np.meshgrid((across - left) / RADIUS, (top - down) / RADIUS)
        inside = x * x + y * y < 1
        states = unproject(x[inside], y[inside]) @ frame
        owners[inside] = owners_at(vocabulary.points, vocabulary.bias, vocabulary.cells, states)
    return owners


def _orthographic(x: Floats, y: Floats) -> Floats:
    return np.stack([x, y, np.sqrt(1 - (x * x + y * y))], axis=1)


def _equal_area(x: Floats, y: Floats) -> Floats:
    """Lambert's azimuthal projection, with the whole sphere in the unit disc."""
    squared = x * x + y * y
    stretch = 2 * np.sqrt(1 - squared)
    return np.stack([stretch * x, stretch * y, 1 - 2 * squared], axis=1)


def image_chunks(rows: list[bytes]) -> bytes:
    """Encode rows of RGB pixels as a PNG file, all but its closing chunk."""
    height, width = len(rows), len(rows[0]) // 3
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8-bit RGB
    unfiltered = b"".join(b"\0" + row for row in rows)
    return (
        b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + png_chunk(b"IDAT", zlib.compress(unfiltered, 9))
    )
