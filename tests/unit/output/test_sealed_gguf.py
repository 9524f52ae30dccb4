"""A GGUF file that a release wrote is still known as ours, until any byte of it changes."""

import hashlib
from pathlib import Path

from tokenfields.output.ownership import is_sealed

FIXTURE = Path(__file__).parents[2] / "fixtures" / "sealed-v1.gguf"


def test_the_seal_is_the_hash_of_all_the_other_bytes(tmp_path):
    content, copy = FIXTURE.read_bytes(), tmp_path / "copy.gguf"
    start = content.index(b"tokenfields.checksum") + len("tokenfields.checksum") + 12
    others = content[:start] + content[start + 64 :]
    assert content[start : start + 64].decode() == hashlib.sha256(others).hexdigest()
    assert is_sealed(FIXTURE)
    for place in range(len(content)):
        copy.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        assert not is_sealed(copy), place
