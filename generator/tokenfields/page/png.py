"""Just enough of PNG to write one picture, which spares every install an imaging library."""

import struct
import zlib

from tokenfields.output.ownership import png_chunk


def image_chunks(rows: list[bytes]) -> bytes:
    """Encode rows of RGB pixels as a PNG file, all but its closing chunk."""
    height, width = len(rows), len(rows[0]) // 3
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)  # 8-bit RGB
    unfiltered = b"".join(b"\0" + row for row in rows)
    return (
        b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + png_chunk(b"IDAT", zlib.compress(unfiltered, 9))
    )
