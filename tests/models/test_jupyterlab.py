"""Notebooks in JupyterLab, from the installed wheel, then saved, reopened and exported."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import nbformat
import pytest
from browsers import chromium_path, sandboxed
from playwright.sync_api import expect, sync_playwright
from support.jupyter import install_kernel, serving

from tokenfields.page import checkout

TEXTS = [
    r"It costs $5 or $x^2$, \(y\) and <b>bold</b> & <img src=x>" + "\n😀",
    "The Eiffel Tower is in the city of",
]
CELLS = [
    f"""
import json, pathlib, torch, transformers, tokenfields
model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
texts, expected = {TEXTS!r}, dict(home=tokenfields.__file__, winners=[])
for text in texts:
    logits = model(**tokenizer(text, return_tensors="pt")).logits[0]
    expected["winners"].append([tokenizer.decode(token) for token in logits.argmax(-1)])

torch.manual_seed(0)
sizes = dict(vocab_size=26, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
config = transformers.GPT2Config(**sizes, initializer_range=1.0, layer_norm_epsilon=1e-12)
small, inputs = transformers.GPT2LMHeadModel(config).eval(), []
for part in small.transformer.ln_f.parameters():
    torch.nn.init.normal_(part)
with small.transformer.ln_f.register_forward_pre_hook(lambda _, given: inputs.extend(given)):
    expected["last"] = small(torch.randint(26, (4, 50))).logits[-1, -1].softmax(-1).tolist()
pathlib.Path("expected.json").write_text(json.dumps(expected));
""",
    "tokenfields.explain(model, texts[0], tokenizer=tokenizer)",
    'second = tokenfields.explain("distilbert/distilgpt2", texts[1])\nsecond',
    "tokenfields.show(second)",
    "letters = list('abcdefghijklmnopqrstuvwxyz')\n"
    "tokenfields.show(tokenfields.load_head(small), inputs[0], labels=letters)",
]
STRIPS = "code:has(span[title])"
_LOOK = """(strip) => [...strip.parentElement.querySelectorAll("*")].map((each) => {
  const { display, color, backgroundColor, backgroundImage, fontFamily, whiteSpace } = getComputedStyle(each);
  const { width, height } = each.getBoundingClientRect();
  return [each.tagName, each.title, display, color, backgroundColor, backgroundImage, fontFamily, whiteSpace,
          Math.round(width), Math.round(height)];
})"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return install_kernel(tmp_path_factory.mktemp("jupyter"))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), chromium_sandbox=sandboxed())


@pytest.fixture(scope="module")
def lab(environment, browser, tmp_path_factory):
    """A notebook that has been run and saved, in a tab tall enough for all of it."""
    folder = tmp_path_factory.mktemp("notebooks")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Wheel"}}
    cells = [nbformat.v4.new_code_cell(source.strip()) for source in CELLS]
    # It shows that MathJax is at work.
    cells.append(nbformat.v4.new_markdown_cell("$z^2$"))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "run.ipynb")
    with serving(folder, environment) as address:

        def visit(name):
            page = browser.new_page(viewport={"width": 1400, "height": 3800})
            page.set_default_timeout(120_000)
            page.goto(address(name))
            page.wait_for_selector("mjx-container")
            return page

        page = visit("run.ipynb")
        page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.currentWidget.sessionContext.ready)")
        for command in ("notebook:run-all-cells", "docmanager:save"):
            page.evaluate("(command) => jupyterapp.commands.execute(command).then(() => {})", command)
        saved = nbformat.read(folder / "run.ipynb", 4)
        assert [out for cell in saved.cells[:-1] for out in cell.outputs if out.output_type == "error"] == []
        expected = json.loads((folder / "expected.json").read_bytes())
        yield SimpleNamespace(page=page, visit=visit, folder=folder, saved=saved, expected=expected)


def explorables(page):
    expect(page.locator(".jp-OutputArea iframe")).to_have_count(2, timeout=60_000)
    frames = [handle.content_frame() for handle in page.query_selector_all(".jp-OutputArea iframe")]
    for frame in frames:
        frame.wait_for_selector("html[data-engine]:not([data-engine=loading])", state="attached")
        assert (frame.get_attribute("html", "data-engine"), frame.text_content("[role=alert]")) == (
            "ready",
            "",
        )
    return frames


def report(frame):
    return json.loads(frame.evaluate("tokenfields.report().then(JSON.stringify)"))


def assert_summaries_are_whole(page, expected):
    expect(page.locator(STRIPS)).to_have_count(2, timeout=60_000)
    for strip, text, winners in zip(page.locator(STRIPS).all(), TEXTS, expected["winners"], strict=True):
        assert strip.text_content() == text.replace("\n", "↵\n") + "…"
        titles = strip.locator("[title]").evaluate_all("(runs) => runs.map((run) => run.title).join()")
        picks = dict(re.findall(r"Position (\d+) picks “(.*?)”, [<>\d]", titles)).values()
        for pick, winner in zip(picks, winners, strict=True):
            assert pick.replace("␣", " ").replace("↵", "\n") == winner or "\ufffd" in winner
        output = strip.locator("..")
        assert output.locator("mjx-container, script, style").count() == 0
        widths = output.locator("img").evaluate_all(
            "(images) => Promise.all(images.map((image) => image.decode().then(() => image.naturalWidth)))"
        )
        assert widths in ([760, 300], [760, 300, 300])  # The path comes before the slices.


def test_the_kernel_has_the_wheel(lab):
    assert "/kernel/lib/" in lab.expected["home"]
    assert not lab.expected["home"].startswith(str(checkout.PACKAGE))


def test_each_cell_holds_its_result_and_nothing_else(lab):
    outputs = [cell.outputs for cell in lab.saved.cells[1:-1]]
    assert [[output.output_type for output in cell] for cell in outputs] == [["execute_result"]] * 4
    assert max(len(cell[0].data["text/plain"]) for cell in outputs) < 100
    sizes = [len(json.dumps(cell)) for cell in outputs]
    assert max(sizes[:2]) < 100_000
    assert max(sizes[2:]) < 9_500_000  # docs/explaining.md says about 9 MB


def test_the_summaries_give_the_models_choices_and_leave_text_as_text(lab):
    assert_summaries_are_whole(lab.page, lab.expected)


def test_each_explorable_starts_its_python_and_opens_on_the_models_numbers(lab):
    text, head = map(report, explorables(lab.page))
    assert [position["winner_token"] for position in text["positions"]] == lab.expected["winners"][1]
    chances = lab.expected["last"]
    assert head["tokens"][head["probe"]["winner"]]["label"] == chr(ord("a") + chances.index(max(chances)))
    top = head["probe"]["top"]
    assert [each["probability"] for each in top] == pytest.approx(
        [chances[each["id"]] for each in top], abs=1e-5
    )
    assert head["settings"]["states"] == "real"


def test_using_one_explorable_changes_neither_the_other_nor_the_notebook(lab):
    text, head = explorables(lab.page)

    def others():
        return head.evaluate("tokenfields.settings()"), lab.page.url, lab.page.evaluate("history.length")

    before = others()
    text.locator("#passage-strip [role=option]").nth(2).click()
    expect(text.locator("[data-out=passage-place]")).to_have_text("Position 2")
    text.get_by_role("button", name="Tour", exact=True).click()
    expect(text.locator("html")).to_have_attribute("data-section", "tour")
    assert others() == before
    assert text.text_content("[role=alert]") == ""


def test_a_saved_notebook_reopens_with_everything(lab):
    with lab.visit("run.ipynb") as page:
        assert_summaries_are_whole(page, lab.expected)
        assert [len(report(frame).get("positions", [])) for frame in explorables(page)] == [
            len(lab.expected["winners"][1]),
            0,
        ]


def test_a_notebook_that_is_not_trusted_keeps_the_summaries_as_they_were(lab):
    """Any change breaks the signature by which Jupyter trusts a notebook."""
    nbformat.write(nbformat.from_dict(lab.saved | {"cells": lab.saved.cells[1:]}), lab.folder / "sent.ipynb")
    with lab.visit("sent.ipynb") as page:
        assert_summaries_are_whole(page, lab.expected)
        expect(page.get_by_text("once this notebook is trusted")).to_have_count(2)
        assert page.locator(".jp-OutputArea iframe").count() == 0
        for kept, first in zip(page.locator(STRIPS).all(), lab.page.locator(STRIPS).all(), strict=True):
            assert kept.evaluate(_LOOK) == first.evaluate(_LOOK)


def nbconvert(environment, *arguments):
    subprocess.run([sys.executable, "-m", "nbconvert", *arguments], env=environment, check=True, timeout=300)


def test_an_export_to_html_keeps_everything(lab, environment, browser):
    nbconvert(environment, "--to=html", lab.folder / "run.ipynb")
    with browser.new_page(offline=True) as page:
        page.set_default_timeout(120_000)
        page.goto((lab.folder / "run.html").as_uri())
        assert_summaries_are_whole(page, lab.expected)
        assert len(report(explorables(page)[1])["tokens"]) == 26


def test_the_example_is_stored_without_outputs_and_runs(environment, tmp_path):
    example = checkout.ROOT / "examples" / "explain.ipynb"
    assert not any(cell.get("outputs") for cell in nbformat.read(example, 4).cells)
    nbconvert(environment, "--to=notebook", "--execute", f"--output-dir={tmp_path}", example)
    cells = nbformat.read(tmp_path / example.name, 4).cells
    shown = [
        out.data["text/plain"]
        for cell in cells
        for out in cell.get("outputs", [])
        if "text/html" in out.get("data", {})
    ]
    assert [text.split()[0] for text in shown] == ["<Explanation", "<Explorable"]
