"""The pages of the manual, and their code blocks."""

import re
import shlex

from tokenfields.page import checkout

DOCS = checkout.ROOT / "docs"
PAGES = ["../README.md", *sorted(path.name for path in DOCS.glob("*.md"))]
#: These set a computer up, which tests/packaging covers.
SETTING_UP = ("make", "pip", "source")

#: The pages whose examples need no model, and those whose examples tests/models runs.
WITHOUT_MODELS = ["api.md", "file-formats.md", "install.md", "links.md", "own-data.md", "deploying.md"]
WITH_MODELS = [
    "real-models.md",
    "models.md",
    "calibration.md",
    "pruning.md",
    "drafts.md",
    "explaining.md",
    "paths.md",
    "rounding.md",
    "../README.md",
]


def read(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language):
    """The contents of the blocks in a language, which may be a pattern."""
    return re.findall(rf"^```(?:{language})\n(.*?)^```$", read(page), re.MULTILINE | re.DOTALL)


def run_examples(page, command):
    """Run a page's Python and its commands, in the order in which they stand. Returns Python's names."""
    names, examples = {}, blocks(page, "python|sh")
    assert examples
    for block in examples:
        if block in blocks(page, "python"):
            exec(compile(block, page, "exec"), names)
            continue
        for line in block.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program not in SETTING_UP:
                result = command(*arguments)
                assert (program, result.status) == ("tokenfields", 0), (line, result.err)
    return names
