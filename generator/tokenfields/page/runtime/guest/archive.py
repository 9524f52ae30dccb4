"""The format of `web/src/runtime/archive.ts`: Zstandard of a JSON line of paths and sizes, then the files."""

import json
import sys
from collections.abc import Mapping

if sys.version_info >= (3, 14):
    from compression import zstd
else:  # the build packs inside Pyodide, so only tests come this way
    from backports import zstd


def pack(files: Mapping[str, bytes], level: int = 19) -> bytes:
    paths = sorted(files)
    index = json.dumps([[path, len(files[path])] for path in paths], separators=(",", ":"))
    content = b"".join([index.encode(), b"\n", *(files[path] for path in paths)])
    option = zstd.CompressionParameter
    return zstd.compress(content, options={option.compression_level: level, option.checksum_flag: 1})
