import itertools

import numpy as np
import pytest
from scipy.linalg import helmert
from scipy.optimize import linprog
from support.checkpoints import logits, normal

from tokenfields.geometry.cells.find import find_cells
from tokenfields.geometry.fold import fold
from tokenfields.head.head import Head
from tokenfields.head.points import Points
from tokenfields.models.reachability import search as reachability
from tokenfields.models.reachability.proofs import METHODS
from tokenfields.models.reachability.search import prove
from tokenfields.models.reachability.verifier import failed_proofs
from tokenfields.models.running import memory

CUBE = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proofs.npz"


def saved(path):
    with np.load(path) as archive:
        return dict(archive)


def checked(head, path):
    """The proofs, once the verifier and random states have found no fault with them."""
    found = prove(Points(head), path=path)
    proofs = found.proofs
    verdicts = np.array(proofs.verdicts())
    assert found.finished
    assert failed_proofs(head, saved(path), list(verdicts)) == []
    if (verdicts == "unreachable").any():
        log_probs = head.log_probs(normal(5, 2000, head.dimension))
        best_lead = (log_probs - log_probs.max(axis=1, keepdims=True)).max(axis=0)
        assert (best_lead <= proofs.margin + 1e-9)[verdicts == "unreachable"].all()
    return proofs, verdicts


def cloud(seed, count, dimension, sigma):
    return normal(seed, count, dimension) * np.exp(sigma * normal(seed + 100, count, 1))


@pytest.mark.parametrize("spread", [0, 0.3, 3])
@pytest.mark.parametrize("seed", range(8))
def test_at_four_dimensions_the_verdicts_equal_the_exact_cells(path, seed, spread):
    rows, gain = cloud(seed, 60, 4, 0.1 * seed) + 3, 1 + 0.3 * normal(seed, 4)
    bias = spread * normal(seed + 200, 60)
    _, verdicts = checked(Head(rows, gain=gain, head_bias=bias), path)
    cells = find_cells(fold(rows, gain), bias / 2)
    assert list(verdicts) == ["reachable" if wins else "unreachable" for wins in cells.reachable]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        (CUBE[:1], "r"),
        (CUBE[[0, 0, 0]], "rtt"),
        (CUBE[[0, 7, 0]], "rrt"),
        (np.outer([0, 1, 2, 3], [1.0, 2, 3]), "ruur"),
        (np.vstack([CUBE[:4], [-1, 0.2, 0.1]]), "rrrru"),
        (np.vstack([CUBE, [1, 0.2, 0.1], [1, 1, 0], [0, 0, 0], [0, 0, 0]]), "rrrrrrrruuuu"),
        (np.vstack([CUBE, [1 + 1e-9, 0.2, 0.1], [0.2, 1 - 1e-9, 0.1]]), "rrrrrrrrru"),
    ],
    ids=["one", "all equal", "a copy", "line", "plane", "face, edge and centre", "a hair from a face"],
)
@pytest.mark.parametrize("size", [1e-30, 1, 1e30])
def test_degenerate_heads_have_answers(path, shape, expected, size):
    proofs = prove(Points(head := Head(size * shape @ helmert(4))), path=path).proofs
    assert "".join(verdict[0] for verdict in proofs.verdicts()) == expected
    assert "undecided" not in proofs.verdicts()
    assert failed_proofs(head, saved(path), proofs.verdicts()) == []


@pytest.mark.parametrize(("dimension", "norm"), [(6, "rmsnorm"), (9, "layernorm"), (14, "rmsnorm")])
def test_without_biases_a_token_is_reachable_unless_it_is_a_mixture_of_the_others(path, dimension, norm):
    rows = cloud(dimension, 150, dimension, 0.9)
    _, verdicts = checked(Head(rows, norm), path)
    seen = rows @ helmert(dimension).T if norm == "layernorm" else rows
    lifted = np.column_stack([seen, np.ones(150)])
    mixed = [
        linprog(np.zeros(149), A_eq=np.delete(lifted, i, 0).T, b_eq=lifted[i]).success for i in range(150)
    ]
    assert 10 < sum(mixed) < 140
    assert list(verdicts) == ["unreachable" if inside else "reachable" for inside in mixed]


@pytest.mark.parametrize(
    ("dimension", "bias", "expected"),
    [
        (3, 0.5, "unreachable"),
        (3, 0.6, "reachable"),
        (6, 0.4, "unreachable"),
        (6, 0.42, "reachable"),
        (12, -0.1, "unreachable"),
        (12, 0.3, "reachable"),
        (12, 0.28, "undecided"),
    ],
)
def test_a_token_that_wins_in_a_cube_is_reachable_if_a_corner_passes_the_sphere(
    path, dimension, bias, expected
):
    # Against the rows ±eᵢ, a zero row wins where every |xᵢ| < bias, and the corners are at bias · √d.
    rows = np.vstack([np.zeros(dimension), np.eye(dimension), -np.eye(dimension)])
    head = Head(rows, "rmsnorm", head_bias=np.eye(1, len(rows))[0] * bias * np.sqrt(dimension))
    assert checked(head, path)[1][0] == expected


def test_a_token_that_wins_only_near_the_centre_is_unreachable_in_many_dimensions(path):
    rows = np.vstack([np.zeros(12), normal(1, 200, 12)])
    proofs, verdicts = checked(Head(rows, "rmsnorm", head_bias=np.eye(1, 201)[0] * 1e-3), path)
    assert (verdicts[0], METHODS[proofs.method[0]]) == ("unreachable", "enclosure")


@pytest.mark.parametrize("biased", [False, True])
def test_every_witness_wins_by_its_margin_in_the_unfolded_model(path, biased):
    rows, gain = cloud(3, 1300, 100, 0.3) + normal(4, 100), np.exp(normal(5, 100))
    rows[700] = rows[20]
    shift = 0.3 * biased * normal(6, 100)
    head = Head(rows, gain=gain, norm_bias=shift, logit_scale=0.5)
    proofs, verdicts = checked(head, path)
    tokens = np.flatnonzero(verdicts == "reachable")
    assert (len(tokens), verdicts[700], proofs.first[700]) == (1299, "tied", 20)
    hidden = np.array([proofs.witness(head, token) for token in tokens])
    plain = logits(hidden, rows[tokens], gain, centre=True, epsilon=0, shift=shift, scale=0.5)
    assert (plain.argmax(axis=1) == np.arange(1299)).all()
    top = np.sort(plain, axis=1)
    np.testing.assert_allclose(proofs.margin[tokens], top[:, -1] - top[:, -2], atol=1e-3)


def test_a_head_too_large_for_memory_gives_the_same_proofs(monkeypatch):
    head = Head(cloud(0, 80, 6, 0.5))
    expected = prove(Points(head)).proofs
    monkeypatch.setattr(memory, "IN_MEMORY_BYTES", 0)
    np.testing.assert_array_equal(prove(Points(head, memory.allocate)).proofs.margin, expected.margin)


@pytest.mark.slow
def test_runs_with_no_time_to_spare_add_up_to_a_whole_one(path):
    field = Points(Head(cloud(0, 1100, 24, 0.25), head_bias=normal(1, 1100)))
    whole, undecided, finished = prove(field).proofs, [], False
    while not finished:
        found = prove(field, 0, path)
        proofs, finished = found.proofs, found.finished
        undecided.append(proofs.verdicts().count("undecided"))
        assert len(undecided) < 200
    assert undecided[0] > undecided[1] > undecided[-1]
    assert proofs.verdicts() == whole.verdicts()
    np.testing.assert_array_equal(proofs.margin, whole.margin)
    assert failed_proofs(field.head, saved(path), proofs.verdicts()) == []


def test_an_interrupted_run_repeats_no_work(path, monkeypatch):
    field, settle, asked = Points(Head(cloud(0, 60, 5, 0.8))), reachability.settle, []

    def interrupted(field, token, start):
        asked.append(token)
        if len(asked) == 5:
            raise KeyboardInterrupt
        return settle(field, token, start)

    monkeypatch.setattr(reachability, "settle", interrupted)
    with pytest.raises(KeyboardInterrupt):
        prove(field, path=path)
    assert "undecided" not in prove(field, path=path).proofs.verdicts()
    assert len(asked) == len(set(asked)) + 1


def test_progress_of_another_head_or_a_damaged_file_is_not_resumed(path):
    checked(Head(cloud(0, 40, 5, 0.8)), path)
    checked(Head(cloud(1, 40, 5, 0.8)), path)
    path.write_bytes(path.read_bytes()[:500])
    checked(Head(cloud(1, 40, 5, 0.8)), path)


@pytest.mark.parametrize("method", ["whitened", "witness", "mixture", "enclosure", "copy"])
def test_the_verifier_rejects_each_kind_of_proof_once_it_is_false(path, method):
    rows, bias = cloud(2, 80, 4, 0.6), 0.3 * normal(3, 80)
    rows[79], bias[79] = rows[:79].max(axis=0) * [1, -1, 1, -1], 0
    rows[78], bias[78], rows[77], bias[77] = rows[79], 0, 0, bias.max() + 0.1
    proofs, verdicts = checked(Head(rows, head_bias=bias), path)
    token = proofs.uses(method)[0]

    changed = bias.copy()
    changed[token] += -100 if verdicts[token] == "reachable" else 100
    assert token in failed_proofs(Head(rows, head_bias=changed), saved(path), list(verdicts))

    claimed = list(verdicts)
    claimed[token] = "unreachable" if verdicts[token] == "reachable" else "reachable"
    assert failed_proofs(Head(rows, head_bias=bias), saved(path), claimed) == [token]

    if method != "copy":
        inflated = saved(path)
        inflated["margin"][token] += np.sign(inflated["margin"][token]) * 100
        assert failed_proofs(Head(rows, head_bias=bias), inflated, list(verdicts)) == [token]
