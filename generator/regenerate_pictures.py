"""Regenerate the manual's pictures from the built page and the commands. `make pictures` runs this.

Given pictures' names, it makes only those. `tests` must be on the path, for the search for Chromium.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

from browsers import chromium_path, sandboxed, share_temporary_files
from huggingface_hub import snapshot_download
from playwright.sync_api import Page, sync_playwright
from rich.console import Console
from rich.text import Text

from tokenfields.page.build import build
from tokenfields.page.checkout import ROOT
from tokenfields.page.story.live_models import FIRST_TEXT, OFFERED

DOCS = ROOT / "docs"
PICTURES = DOCS / "pictures"
COLUMNS = 100
MARGIN = 8
PATIENCE_SECONDS = 180
NEIGHBOURS = "header, .messages, .corner, .colophon, #passage > details"


def example(guide: str, language: str, block: int = 0) -> str:
    """Return a guide's block of code in this language, so that a picture shows what the guide says."""
    blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```$", (DOCS / guide).read_text(encoding="utf-8"))
    return str(blocks[block])


def open_link(page: Page, fragment: str) -> None:
    page.goto(f"{build(Path('site').absolute(), [])[0].as_uri()}#v=1&step=-1&{fragment}")
    page.wait_for_selector("html[data-engine=ready]", state="attached")
    page.evaluate("tokenfields.settled()")


def photograph(page: Page, file: Path, *selectors: str) -> None:
    """Save the smallest rectangle of the window that holds these elements, with its neighbours hidden."""
    boxes = [page.locator(selector).first.bounding_box() for selector in selectors]
    shown = [box for box in boxes if box]
    if len(shown) < len(boxes):
        sys.exit(f"{file.name} needs {', '.join(selectors)}, and the page does not show them all.")
    left, top = min(box["x"] for box in shown) - MARGIN, min(box["y"] for box in shown) - MARGIN
    width = max(box["x"] + box["width"] for box in shown) + MARGIN - left
    height = max(box["y"] + box["height"] for box in shown) - top
    page.screenshot(
        path=file,
        clip={"x": left, "y": top, "width": width, "height": height},
        style=f"{NEIGHBOURS} {{ visibility: hidden }}",
    )


def terminal(file: Path, guide: str, block: int = 0) -> None:
    """Run the first command in one of a guide's blocks, and draw its standard output."""
    line = example(guide, "sh", block).splitlines()[0]
    command = [sys.executable, "-c", "from tokenfields.cli import main; main()", *shlex.split(line)[1:]]
    colours = {"FORCE_COLOR": "1", "TERM": "xterm-256color", "COLUMNS": str(COLUMNS)}
    run = subprocess.run(command, env=os.environ | colours, capture_output=True, encoding="utf-8")
    if run.returncode:
        sys.exit(run.stderr)
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        console = Console(record=True, width=COLUMNS, file=nowhere)
        console.print(Text(f"$ {line}"), Text.from_ansi(run.stdout.rstrip()), sep="\n")
    # rich asks for a web font, which a viewer would have to fetch.
    picture = re.sub(r"(?s)@font-face \{.*?\}", "", console.export_svg(title="", unique_id="terminal"))
    file.write_text(re.sub(r"(?m)^\s*\n| +$", "", picture), encoding="utf-8")


def letters(page: Page, file: Path) -> None:
    page.set_viewport_size({"width": 1200, "height": 640})
    open_link(page, "vocab=letters/4&section=type")
    photograph(page, file, "[data-name=globe]", "#type .subject", ".strip", "#typing-panel")


def fields(page: Page, file: Path) -> None:
    open_link(page, "")
    photograph(page, file, "[data-name=globe]", "[data-name=map]", ".strip")


def own_vocabulary(page: Page, file: Path) -> None:
    open_link(page, "")
    page.evaluate("(text) => tokenfields.open(text, 'head.csv')", example("own-data.md", "csv"))
    page.evaluate("tokenfields.settled()")
    photograph(page, file, "[data-name=globe]", "[data-name=map]", ".strip")


def explained_text(page: Page, file: Path) -> None:
    page.set_viewport_size({"width": 1280, "height": 720})
    open_link(page, "vocab=smollm2/text&at=4&figures=globe,path")
    page.click("#passage [aria-selected]")
    page.evaluate("tokenfields.settled()")
    photograph(page, file, "[data-name=globe]", "[data-name=path]", "#passage h2", ".legend")


def live_model(page: Page, file: Path) -> None:
    page.set_viewport_size({"width": 1280, "height": 720})
    open_link(page, "vocab=live")
    name = OFFERED[0]["name"]
    files = Path(
        snapshot_download(name, allow_patterns=["*.json", "model.safetensors"], ignore_patterns=["*/*"])
    )
    shutil.copytree(files, folder := name.partition("/")[2], ignore=shutil.ignore_patterns("onnx", "runs"))
    page.set_input_files("#model-folder", folder)
    page.wait_for_selector("#passage")
    page.evaluate("(text) => tokenfields.set({ text, versus: ' Lyon' })", FIRST_TEXT)
    photograph(page, file, "[data-name=globe]", "[data-name=path]", "#live", ".legend")


def notebook(page: Page, file: Path) -> None:
    names: dict[str, Any] = {}
    exec(example("explaining.md", "python"), names)
    style = "main { width: 1020px; font-family: sans-serif } th, td { padding: 2px 6px; text-align: right }"
    page.set_content(f"<style>{style}</style><main>{names['result']._repr_html_()}</main>")
    photograph(page, file, "main")


def pruning_curves(page: Page, file: Path) -> None:
    open_link(page, "section=models")
    page.locator("#model-pruning").scroll_into_view_if_needed()
    page.evaluate("tokenfields.settled()")
    photograph(page, file, "#model-pruning figure")


def explain_table(_: Page, file: Path) -> None:
    terminal(file, "explaining.md")


def path_figure(_: Page, file: Path) -> None:
    terminal(Path("table.svg"), "paths.md")
    file.write_bytes(Path("why.svg").read_bytes())


def comparison(page: Page, file: Path) -> None:
    terminal(Path("summary.svg"), "rounding.md")
    page.goto(Path("report.html").absolute().as_uri())
    photograph(page, file, "h1", "main > div")


def prune_report(_: Page, file: Path) -> None:
    Path("sample.txt").write_text("\n".join(topics.values()), encoding="utf-8")
    terminal(file, "pruning.md", 1)


MAKERS: dict[str, Callable[[Page, Path], None]] = {
    "letters.png": letters,
    "live.png": live_model,
    "fields.png": fields,
    "own-vocabulary.png": own_vocabulary,
    "explained-text.png": explained_text,
    "notebook.png": notebook,
    "comparison.png": comparison,
    "pruning-curves.png": pruning_curves,
    "explain.svg": explain_table,
    "path.svg": path_figure,
    "prune.svg": prune_report,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(MAKERS):
        sys.exit(f"There is no picture called {unknown.pop()}. There are: {', '.join(MAKERS)}.")
    share_temporary_files()
    PICTURES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), chromium_sandbox=sandboxed())
        for name in names or MAKERS:
            page = browser.new_page(viewport={"width": 1360, "height": 900}, reduced_motion="reduce")
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            MAKERS[name](page, PICTURES / name)
            page.close()
            print(f"{name}: {(PICTURES / name).stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main(sys.argv[1:])
