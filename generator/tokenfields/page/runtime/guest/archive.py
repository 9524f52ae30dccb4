"""The format of `web/src/runtime/archive.ts`: xz of a JSON line of paths and sizes, then the files."""

import json
import lzma
from collections.abc import Mapping


def pack(files: Mapping[str, bytes]) -> bytes:
    paths = sorted(files)
    index = json.dumps([[path, len(files[path])] for path in paths], separators=(",", ":"))
    content = b"".join([index.encode(), b"\n", *(files[path] for path in paths)])
    # Neither WebAssembly nor bytecode is aligned to four bytes, as xz assumes unless `pb` is 0.
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 6, "pb": 0}]
    return lzma.compress(content, check=lzma.CHECK_CRC32, filters=filters)
