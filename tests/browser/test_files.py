"""A reader's own vocabulary: in by drop, pick or paste, and out as a link, a page or a report."""

import csv
import io
import json

import numpy as np
import pytest
from support.page import column, points_of
from unit.formats.stored import FIXTURES, load

import tokenfields
from browser.test_starting import HOLD, frame
from tokenfields.formats.source import Source
from tokenfields.page.build import build

OCTAHEDRON = np.vstack((np.eye(3), -np.eye(3)))
LABELS = ["</script><img src=x onerror=alert(1)>", "=1+1", " the", 'a,"b"', "007", "🙂<!--"]


def as_csv(labels, rows):
    text = io.StringIO()
    csv.writer(text).writerows(
        [["token", "x", "y", "z"], *([a, *b] for a, b in zip(labels, rows, strict=True))]
    )
    return text.getvalue()


def as_npy(rows):
    np.save(buffer := io.BytesIO(), rows)
    return buffer.getvalue()


def pick(tab, name, content, expect=" tokens"):
    tab.page.evaluate("document.querySelector('.messages [role=status]').replaceChildren()")
    tab.page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})
    tab.page.wait_for_selector(f".message:has-text('{expect}')")
    return tab.settle()


def assert_octahedron(tab):
    report = tab.report()
    assert list(column(report, "label")) == LABELS
    assert column(report, "area") == pytest.approx(np.full(6, 1 / 6), abs=1e-9)
    assert not tab.page.locator("img").count()


@pytest.mark.parametrize("way", ["pick", "drop", "paste", "box"])
def test_a_vocabulary_comes_in(tab, way):
    text = as_csv(LABELS, OCTAHEDRON.tolist())
    if way == "pick":
        pick(tab, "mine.csv", text.encode("utf-16"))
    elif way == "box":
        tab.page.click("text=Use your own vocabulary")
        tab.page.fill("#pasted", text)
        tab.press("Read this text")
    else:
        tab.page.evaluate(
            """([way, text]) => {
              const data = new DataTransfer();
              if (way === "drop") data.items.add(new File([text], "mine.csv"));
              else data.setData("text/plain", text);
              document.body.dispatchEvent(way === "drop"
                ? new DragEvent("drop", { dataTransfer: data, bubbles: true })
                : new ClipboardEvent("paste", { clipboardData: data, bubbles: true }));
            }""",
            [way, text],
        )
    tab.page.wait_for_selector("[data-out=lesson]:has-text('6 tokens')")
    assert "labels from column token" in tab.out("lesson")
    assert_octahedron(tab)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("nan.csv", b"x,y,z\n1,2,3\n4,nan,6\n7,8,9\n", "3"),
        ("ragged.csv", b"1,2,3\n4,5,6\n7,8\n1,1,1\n", "3"),
        ("empty.csv", b"", "empty"),
        ("transposed.npy", as_npy(np.ones((4, 50))), "transpose"),
        ("cut.npy", as_npy(np.ones((50, 4)))[:-100], "cut"),
        ("many.npy", as_npy(np.ones((300_001, 3), np.float16)), "300,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained_and_changes_nothing(tab, name, content, cause):
    before = tab.set(n=10).report()
    assert cause in pick(tab, name, content, expect=name).alert()
    assert tab.report() == before


@pytest.mark.parametrize("name", ["head.npz", "head.json"])
def test_a_transformer_lens_head_comes_in_with_its_norm(tab, name):
    rng = np.random.default_rng(3)
    shapes = {"unembed.W_U": (4, 30), "unembed.b_U": 30, "ln_final.w": 4, "ln_final.b": 4}
    arrays = {key: rng.normal(size=shape) for key, shape in shapes.items()}
    np.savez(buffer := io.BytesIO(), **arrays)
    text = json.dumps({key: array.tolist() for key, array in arrays.items()})
    report = pick(tab, name, buffer.getvalue() if name.endswith("npz") else text.encode()).report()
    matrix, bias, gain, norm_bias = arrays.values()
    expected = tokenfields.areas(tokenfields.fold(matrix.T, gain, bias + norm_bias @ matrix))
    assert column(report, "area") == pytest.approx(expected, abs=1e-9)
    assert "a column per token" in tab.out("lesson")


def test_word2vec_tokens_come_in_as_written(tab):
    labels = ["ice cream", "", '""', '"', " ", "the"]
    text = "6 3\n" + "".join(f"{t} {x} {y} {z}\n" for t, (x, y, z) in zip(labels, OCTAHEDRON, strict=True))
    assert list(column(pick(tab, "words.vec", text.encode()).report(), "label")) == labels


def test_a_published_page_makes_no_request_and_its_saved_copy_claims_no_address(new_tab, tmp_path):
    page = build(tmp_path, [], "https://example.org/fields")[0]
    tab, requests = new_tab(page, offline=True), []
    tab.page.on("request", lambda request: requests.append(request.url))
    saved = tab.load().download("#sharing [data-action=save-page]")
    assert [url for url in requests if not url.startswith((page.as_uri(), "blob:", "data:"))] == []
    head = saved[: saved.index(b"<style>")].decode()
    assert [word for word in ("example.org", "og:image", "twitter:image", "large") if word in head] == []
    assert '<meta name="twitter:card" content="summary">' in head
    page.write_bytes(saved)
    with pytest.raises(tokenfields.TokenfieldsError, match="was not written by tokenfields"):
        build(tmp_path, [])
    assert page.read_bytes() == saved


def test_too_many_fields_and_too_many_bytes_are_refused(tab):
    rows = np.random.default_rng(0).normal(size=(30_000, 3))
    pick(tab, "round.npy", as_npy(rows / np.linalg.norm(rows, axis=1, keepdims=True)), expect="20,000")
    refusal = tab.page.evaluate("tokenfields.open(new Blob([new Uint8Array(65 * 2 ** 20)])).catch(String)")
    assert "64 MB" in refusal
    assert len(tab.report()["tokens"]) == 64


def test_a_small_vocabulary_travels_in_the_link(tab, new_tab):
    link = pick(tab, "mine.csv", as_csv(LABELS, OCTAHEDRON.tolist()).encode()).link()
    assert_octahedron(new_tab().load(link[link.index("#") :]))


def test_a_saved_page_opens_on_a_large_vocabulary_and_saves_again(tab, new_tab, tmp_path):
    rows = np.random.default_rng(1).normal(size=(3000, 4))
    pick(tab, "</script>.npy", as_npy(rows)).set(prune=0.2, by="area", beta=3, edits="r5")
    assert "too large for a link" in tab.press("Copy link").alert()
    expected, picture = tab.report(), tab.picture("map")
    for generation in ("first.html", "second.html"):
        (tmp_path / generation).write_bytes(tab.download("#sharing [data-action=save-page]"))
        tab = new_tab(tmp_path / generation, offline=True).load()
        assert tab.report() == expected
        assert np.array_equal(tab.picture("map"), picture)
        assert not tab.problems


@pytest.mark.parametrize("source", ["toy", "file"])
def test_an_exported_report_loads_back_whole(tab, source):
    if source == "file":
        pick(tab, "head.npy", as_npy(np.random.default_rng(2).normal(size=(40, 4))))
    tab.set(shift=1, prune=0.3, by="naive", bias=0.2, probe=[5, 50], edits="m3:40,10,1.2")
    exported = tab.download("[data-action=export-report]")
    assert pick(tab.follow("#v=1&n=5"), "report.json", exported).report() == json.loads(exported)


def test_the_exported_table_is_safe_in_a_spreadsheet_and_loads_back(tab):
    report = pick(tab, "mine.csv", as_csv(LABELS, OCTAHEDRON.tolist()).encode()).report()
    exported = tab.download("[data-action=export-table]")
    rows = list(csv.DictReader(io.StringIO(exported.decode("utf-8-sig"))))
    assert [float(row["area"]) for row in rows] == list(column(report, "area"))
    assert not rows[1]["label"].startswith("=")
    again = pick(tab.follow("#v=1"), "tokens.csv", exported).report()
    assert np.allclose(points_of(again)[0], points_of(report)[0])


def test_a_page_built_with_a_file_opens_on_it(new_tab, tmp_path):
    (tmp_path / "mine.csv").write_text(as_csv(LABELS, OCTAHEDRON.tolist()), encoding="utf-8", newline="")
    tab = new_tab(build(tmp_path, [tmp_path / "mine.csv"])[0]).load()
    assert_octahedron(tab)
    assert not tab.problems


def test_a_head_opens_on_its_own_probabilities_however_it_comes(tab, new_tab, tmp_path):
    rng = np.random.default_rng(4)
    rows, bias = rng.normal(size=(20, 4)), rng.normal(size=20)
    np.savez(tmp_path / "head.npz", rows=rows, bias=bias)

    def check(shown):
        reading = shown.report()["probe"]
        state = np.array(reading["hidden_state"])
        weights = np.exp(rows @ ((state - state.mean()) / state.std()) + bias)
        assert reading["probability"] == pytest.approx(weights.max() / weights.sum(), abs=1e-12)
        assert "half the file’s" in shown.out("lesson")

    link = pick(tab, "head.npz", (tmp_path / "head.npz").read_bytes()).link()
    linked = new_tab().load(link[link.index("#") :])
    built = new_tab(build(tmp_path, [tmp_path / "head.npz"])[0]).load()
    for each in (tab, linked, built):
        check(each)
        each.page.select_option("#demo", "demo:wide")
        each.page.select_option(
            "#demo", each.page.get_attribute("[label='Your vocabularies'] option:last-child", "value")
        )
        check(each)
    assert "&beta=2&" in link
    assert tab.follow(link[link.index("#") :].replace("&beta=2", "")).settings()["beta"] == 5.66


def test_a_vocabulary_in_a_link_is_not_the_toy_while_python_starts(tab, new_tab):
    link = pick(tab, "mine.csv", as_csv(LABELS, OCTAHEDRON.tolist()).encode()).link()
    early = new_tab()
    early.page.add_init_script(HOLD)
    frame(early.load(link[link.index("#") :], engine="loading"))
    assert not early.page.locator("[data-out=top-tokens] tr").count()
    assert "toy" not in early.page.locator("[data-out=lesson]").last.text_content()
    early.page.evaluate("letGo()")
    assert_octahedron(early)
    assert early.settle().page.locator("#demo option:checked").text_content() == "mine.csv"


def test_sixty_tokens_raise_no_warning(tab):
    assert not pick(tab, "sixty.npy", as_npy(np.random.default_rng(5).normal(size=(60, 4)))).alert()
    assert len(tab.link()) > 2000


VECTORS = ("vectors.tsv", "".join(f"{x}\t{y}\t{z}\n" for x, y, z in OCTAHEDRON))
METADATA = ("metadata.tsv", "".join(f"{label}\n" for label in LABELS))
WITH_HEADER = ("metadata.tsv", "Word\tCount\n" + "".join(f"{label}\t3\n" for label in LABELS))


def drop(tab, *files, expect=" tokens"):
    """Each file is (name, text)."""
    tab.page.evaluate(
        """(files) => {
          document.querySelector('.messages [role=status]').replaceChildren();
          const data = new DataTransfer();
          for (const [name, text] of files) data.items.add(new File([text], name));
          document.body.dispatchEvent(new DragEvent("drop", { dataTransfer: data, bubbles: true }));
        }""",
        [list(file) for file in files],
    )
    tab.page.wait_for_selector(f".message:has-text('{expect}')")
    return tab.settle()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("labels", [METADATA, WITH_HEADER], ids=["plain", "header"])
def test_vectors_and_labels_are_dropped_together(tab, labels, step):
    assert_octahedron(drop(tab, *[VECTORS, labels][::step]))
    assert "labels from metadata.tsv" in tab.out("lesson")


def test_vectors_and_labels_are_picked_together(tab):
    files = [
        {"name": n, "mimeType": "text/plain", "buffer": text.encode()} for n, text in (METADATA, VECTORS)
    ]
    tab.page.set_input_files("#file", files)
    tab.page.wait_for_selector(".message:has-text('6 tokens')")
    assert_octahedron(tab)


@pytest.mark.parametrize("labels", [LABELS, METADATA[1]], ids=["list", "text"])
def test_a_script_passes_labels(tab, labels):
    tab.page.evaluate("([text, labels]) => tokenfields.open(text, 'rows', labels)", [VECTORS[1], labels])
    assert_octahedron(tab)


def test_labels_that_follow_their_vectors_keep_the_readers_work(tab):
    drop(tab, VECTORS).set(edits="r2", beta=9)
    assert_octahedron(drop(tab, METADATA))
    assert [tab.settings()[name] for name in ("edits", "beta")] == ["r2", 9]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([VECTORS, ("few.tsv", "a\nb\n")], "There are 6 rows, and few.tsv has 2 labels"),
        ([VECTORS, METADATA, ("config.pbtxt", "x")], "“config.pbtxt”. None was read"),
        ([VECTORS, ("more.tsv", VECTORS[1])], "vectors.tsv and more.tsv are not"),
        ([METADATA], "open them together with their rows"),
    ],
)
def test_no_file_is_ignored_without_a_word(tab, files, message):
    before = tab.report()
    assert message in drop(tab, *files, expect=message).alert()
    assert tab.report() == before


def test_the_token_table_says_what_it_does_not_keep(tab):
    exported = tab.set(prune=0.25, beta=3).download("[data-action=export-table]")
    assert "with none pruned, at β = 5.66" in tab.alert()
    assert json.loads(tab.download("[role=alert] [data-action=export-report]"))["settings"]["prune"] == 0.25
    assert not tab.alert()
    assert "marks 16 tokens as pruned" in pick(tab, "tokens.csv", exported, "64 tokens").alert()


def test_pastes_and_slices_are_told_apart_in_the_list(new_tab):
    tab = new_tab().load()
    for text in ("cat,1,0,0\ndog,0,1,0", "cat,1,0,0\ndog,0,2,0", "owl,1,0,0\nbee,0,1,0"):
        tab.page.evaluate("(text) => tokenfields.open(text)", text)
    listed = tab.page.locator("[label='Your vocabularies'] option").all_text_contents()
    assert listed == ["1. Pasted: cat, dog", "2. Pasted: cat, dog", "Pasted: owl, bee"]
    assert "SmolLM2" in tab.page.get_attribute("[label^=Slices]", "label")
    assert len({text[:5] for text in tab.page.locator("[label^=Slices] option").all_text_contents()}) == 2


@pytest.mark.parametrize("place", ["section=models", "section=essay", "step=3", "step=2&section=models"])
def test_a_dropped_file_is_shown_wherever_the_reader_was(tab, place):
    drop(tab.follow(f"#v=1&{place}"), VECTORS)
    assert tab.page.get_attribute("html", "data-section") == "controls"
    assert tab.page.locator("[data-view=globe]").is_visible()
    assert len(tab.report()["tokens"]) == 6


def test_labels_that_are_dropped_on_another_section_are_shown(tab):
    assert_octahedron(drop(drop(tab, VECTORS).set(section="models"), METADATA))
    assert tab.page.get_attribute("html", "data-section") == "controls"


NAMED = FIXTURES / "names-v1"
#: The names in released links, by the files that were opened.
RELEASED = {
    " ".join(name for step in case["steps"] for name in step): case["vocab"]
    for case in load("names-v1/names.json")
}
WORK = "&beta=2&prune=0.25&edits=r3"


def choose(tab, *files, picker="#file"):
    """Each file is a fixture's name, or a pair of that and the name to give it."""
    pairs = [(file, file) if isinstance(file, str) else file for file in files]
    tab.page.evaluate("document.querySelector('.messages [role=status]').replaceChildren()")
    tab.page.set_input_files(
        picker, [{"name": b, "mimeType": "text/plain", "buffer": (NAMED / a).read_bytes()} for a, b in pairs]
    )
    tab.page.wait_for_selector(".message:has-text('Read 12 tokens')")
    return tab.settle()


def asking(tab, vocab):
    tab.load().page.evaluate("(hash) => { location.hash = hash }", f"#v=1&vocab={vocab}{WORK}")
    tab.page.wait_for_selector(".message[data-topic=missing]")
    return tab


def assert_has_the_work(tab):
    settings = tab.report()["settings"]
    assert (settings["prune"], settings["edits"], tab.alert(), tab.problems) == (0.25, "r3", "", [])


def test_a_recipient_may_rename_the_files_and_add_them_in_another_order(tab, new_tab):
    sender = choose(tab, "labels.txt", ("after.npy", "states.npy"), "head.npz")
    recipient = choose(asking(new_tab(), sender.settings()["vocab"]), ("head.npz", "head (1).npz"))
    choose(choose(recipient, "after.npy", picker="#states-file"), ("labels.txt", "words.txt"))
    assert_has_the_work(recipient)
    recipient.set(states="real", calib=20)
    assert list(column(recipient.report(), "wins")) == list(column(sender.report(), "wins"))


def test_a_released_link_gets_its_settings_from_its_files_in_another_order(new_tab):
    tab = asking(new_tab(), RELEASED["head.npz after.npy labels16.txt"])
    assert_has_the_work(choose(choose(tab, "head.npz", "labels16.txt"), "after.npy", picker="#states-file"))


def test_a_released_link_finds_its_file_in_storage_after_it_was_opened_again(new_tab):
    record = load("shelf-v1.json")["vocabulary"]
    stored = Source.unpack(record["packed"])
    content = "".join("{!r},{!r},{!r}\n".format(*row) for row in stored.rows.tolist())
    tab = pick(asking(new_tab(), record["name"]), stored.title, content.encode())
    assert_has_the_work(tab)
    assert_has_the_work(tab.load(f"#v=1&vocab={record['name']}{WORK}"))


def test_a_released_link_opens_on_a_page_that_was_built_again(new_tab, tmp_path):
    tab = new_tab(build(tmp_path, [NAMED / "all.npz"])[0]).load(f"#v=1&vocab={RELEASED['all.npz']}{WORK}")
    assert_has_the_work(tab)
    assert tab.page.locator("#demo option:checked").text_content() == "all.npz"
    assert "too large" not in tab.press("Copy link").alert()


def test_a_released_link_with_its_data_can_be_saved(tab, new_tab, tmp_path):
    tab.follow((NAMED / "head.link").read_text().strip() + WORK)
    tab.page.wait_for_selector("[label='Your vocabularies'] option:has-text('head.npz')", state="attached")
    (tmp_path / "saved.html").write_bytes(tab.download("[data-action=save-page]"))
    again = new_tab(tmp_path / "saved.html").load()
    assert_has_the_work(again)
    assert again.report() == tab.report()
