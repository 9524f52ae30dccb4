import os

import pytest

from tokenfields.models.running.memory import memory_bytes

MACHINE = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
V1, V2 = "5:cpu:/other\n4:memory:/a/b\n0::/\n", "0::/a/b\n"


@pytest.mark.parametrize(
    ("groups", "limits", "expected"),
    [
        (V2, {"a/b/memory.max": "1000\n"}, 1000),
        (V2, {"a/b/memory.max": "max\n", "a/memory.max": "2000\n"}, 2000),
        (V2, {"memory.max": "3000\n", "a/c/memory.max": "1\n"}, 3000),
        (V2, {"a/b/memory.max": "max\n"}, MACHINE),
        (V1, {"memory/a/b/memory.limit_in_bytes": "4000\n"}, 4000),
        (V1, {"memory/memory.limit_in_bytes": "5000\n", "memory/other/memory.limit_in_bytes": "1\n"}, 5000),
        (V1, {"memory/a/b/memory.limit_in_bytes": "9223372036854771712\n"}, MACHINE),
        (None, {}, MACHINE),
    ],
)
def test_the_tightest_limit_counts(tmp_path, groups, limits, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory_bytes(tmp_path) == expected
