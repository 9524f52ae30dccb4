"""Files that come beside a head or after it, held against the logits of the plain model."""

import io
import json

import numpy as np
import pytest
from unit.explorer.test_naming import file
from unit.explorer.test_wire import ask, open_files

from tokenfields.formats.link import parse_link

RANDOM = np.random.default_rng(5)
ROWS, GAIN, SHIFT = RANDOM.normal(size=(30, 4)), np.array([1, 0.5, 2, 1.25]), np.array([0.4, -0.3, 0.2, 0.6])
HIDDEN = RANDOM.normal(size=(400, 4)) + np.array([2, 0, -1, 0.5])
HEAD = {"rows": ROWS, "gain": GAIN, "norm_bias": SHIFT}


def normed(hidden, epsilon=0.0):
    centred = hidden - hidden.mean(axis=1, keepdims=True)
    return centred / np.sqrt(centred.var(axis=1, keepdims=True) + epsilon) * GAIN + SHIFT


WINS = np.bincount((normed(HIDDEN[200:]) @ ROWS.T).argmax(axis=1), minlength=30) / 200
STATES = {
    "before": HIDDEN,
    "after": normed(HIDDEN),
    "small, before": HIDDEN / 100,
    "small, after": normed(HIDDEN / 100, 1e-5),
    "tiny, after": normed(HIDDEN / 1000, 1e-5),
}


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def npz(**arrays):
    np.savez(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()


def as_json(**arrays):
    return json.dumps({key: array.tolist() for key, array in arrays.items()}).encode()


def text(array, fmt="%.18e", **options):
    np.savetxt(buffer := io.BytesIO(), array, fmt, **options)
    return buffer.getvalue()


def head():
    return open_files(("head.npz", npz(**HEAD)))


def add(opened, content):
    return ask("open_states", content, name="added", settings=opened["settings"])


def wins(opened):
    assert "error" not in opened
    return [token["wins"] for token in ask("report", settings=opened["settings"])["tokens"]]


def from_storage():
    ask("add_vocabulary", head()["entry"]["packed"].encode(), name="stored")
    return {"settings": {"vocab": "stored"}}


HEADS = {
    "file": head,
    "link": lambda: {"settings": {"data": head()["settings"]["data"]}},
    "storage": from_storage,
    "report": lambda: open_files(("r.json", json.dumps(ask("report", settings=head()["settings"])).encode())),
}


@pytest.mark.parametrize("form", STATES)
@pytest.mark.parametrize("way", HEADS)
def test_added_states_give_the_models_wins_however_the_head_came(way, form):
    added = add(HEADS[way](), npy(STATES[form]))
    assert wins(added) == pytest.approx(WINS)
    assert added["entry"]["name"] == open_files(("all", npz(**HEAD, states=STATES[form])))["entry"]["name"]


BATCHES = HIDDEN.reshape(8, 50, 4)
KEYED = {
    "rows and states": npz(**HEAD, states=HIDDEN),
    "rows and states as JSON": as_json(rows=ROWS, states=HIDDEN),
}
PLAINLY_STATES = {
    "a key": npz(hidden_states=HIDDEN),
    "batches under a key": npz(states=BATCHES, input_ids=np.ones((8, 50), int)),
    "batches with no key": npz(arr_0=BATCHES),
    "batches": npy(BATCHES),
    "batches as JSON": json.dumps(BATCHES.tolist()).encode(),
    "batches under a JSON key": as_json(last_hidden_state=BATCHES),
}


@pytest.mark.parametrize("form", KEYED | PLAINLY_STATES)
def test_the_states_of_a_file_are_the_ones_added(form):
    assert wins(add(head(), (KEYED | PLAINLY_STATES)[form])) == pytest.approx(WINS)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npz(**HEAD), "holds a vocabulary"),
        (npz(rows=ROWS + 1), "holds a vocabulary"),
        (b"w0,w1,w2,w3,bias\n1,0,0,0,0.5\n0,1,0,0,0.25\n", "holds a vocabulary"),
        (npy(ROWS), "own rows"),
        (npz(rows=ROWS, states=np.ones((9, 16))), "shape (9, 16)"),
        (npz(hidden=HIDDEN, states=HIDDEN), "could each be the hidden states"),
        (npz(embeddings=ROWS + 1, outputs=HIDDEN), "which is the hidden states"),
        (npz(states=BATCHES, attention_mask=np.ones((8, 50), int)), "states[attention_mask == 1]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_may_not_be_states_is_refused(content, cause):
    assert cause in add(head(), content)["error"]


@pytest.mark.parametrize("form", ["after", "small, after"])
@pytest.mark.parametrize("kept", [{"gain": GAIN, "bias": ROWS @ SHIFT}, {"gain": GAIN}, {}], ids=len)
def test_states_from_after_a_norm_that_the_file_lacks_are_refused(kept, form):
    opened = open_files(("head.npz", npz(rows=ROWS, **kept)))
    assert "gain or bias this vocabulary does not have" in add(opened, npy(STATES[form]))["error"]
    assert "before the norm" in add(opened, npy(HIDDEN))["summary"]


def test_a_released_link_lacks_its_norms_bias_and_says_so():
    opened = {"settings": parse_link(file("head.link")[1].decode().strip())}
    assert "gain and norm_bias" in add(opened, file("after.npy")[1])["error"]
    assert wins(add(opened, file("before.npy")[1])) == wins(open_files(file("all.npz")))


STATE_FILES = [
    *(("h", content) for content in PLAINLY_STATES.values()),
    ("states.npy", npy(HIDDEN)),
    ("my-hidden.txt", text(STATES["after"])),
]
LABELS = ("vocab.txt", "".join(f"t{k}\n" for k in range(30)).encode())


@pytest.mark.parametrize("states", STATE_FILES, ids=range(len(STATE_FILES)))
def test_states_can_be_chosen_with_their_head_or_after_it(states):
    rows = ("head.npz", npz(**HEAD))
    for files in ([rows, states], [states, rows], [states, LABELS, rows]):
        assert wins(open_files(*files)) == pytest.approx(WINS)
    assert wins(open_files(states, settings=head()["settings"])) == pytest.approx(WINS)
    assert "together with its vocabulary" in open_files(states, settings={})["error"]


LABELLED = b"token,w0,w1,w2,w3\n" + b"".join(
    b"t," + line for line in text(ROWS, delimiter=",").splitlines(True)
)


@pytest.mark.parametrize("rows", [npy(ROWS), npz(**HEAD), LABELLED], ids=["npy", "npz", "csv"])
@pytest.mark.parametrize("count", [30, 400])
def test_a_second_matrix_that_nothing_calls_states_is_not_guessed_at(rows, count):
    assert "put “states” in its name" in open_files(("a", rows), ("b", npy(HIDDEN[:count])))["error"]


def test_a_mistake_in_states_that_come_with_their_head_is_named():
    states = "states.csv", b"1,2,3,4\n1,nan,0,2\n"
    assert open_files(("head.npz", npz(**HEAD)), states)["error"].startswith("states.csv: Row 2")


def test_two_sets_of_states_are_refused():
    files = ("all.npz", KEYED["rows and states"]), ("states.npy", npy(HIDDEN))
    assert "both hold hidden states" in open_files(*files)["error"]


BIAS = ROWS @ SHIFT
NUMBERS = {
    "text": text(BIAS),
    "under a comment": text(BIAS, header="bias"),
    "under a heading": text(BIAS, header="offset", comments=""),
    "from pandas": text(BIAS, header="0", comments=""),
    "decimal commas": text(BIAS, fmt="%.3f").replace(b".", b","),
    "with a mistake": b"0.3x\n" + text(BIAS[1:]),
    "masked": text(np.where(BIAS > 0, 0, -np.inf), fmt="%g"),
    "whole": text(BIAS, fmt="%d"),
    "a gain": text(GAIN),
    "npy": npy(BIAS),
    "whole npy": npy(BIAS.astype(int)),
    "JSON": json.dumps(BIAS.tolist()).encode(),
    "a JSON key": as_json(bias=BIAS),
    "a column": b"token,bias\n" + b"".join(b"t," + line for line in text(BIAS).splitlines(True)),
}


@pytest.mark.parametrize("form", NUMBERS)
def test_numbers_beside_the_rows_are_never_labels(form):
    rows, numbers = ("rows.npy", npy(ROWS)), ("b", NUMBERS[form])
    assert "goes in the rows' own file" in open_files(rows, numbers)["error"]
    assert "error" in open_files(numbers, settings=open_files(rows)["settings"])


@pytest.mark.parametrize("content", [text(BIAS, "%.2f", header="label", comments=""), text(range(30), "%d")])
def test_numbers_that_are_plainly_labels_are_read(content):
    settings = open_files(("rows.npy", npy(ROWS)), ("b", content))["settings"]
    labels = [token["label"] for token in ask("report", settings=settings)["tokens"]]
    assert labels == content.decode().split()[-30:]
