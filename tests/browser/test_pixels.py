"""What is on the screen, against argmax and softmax worked out here for every pixel."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import entr, softmax
from support.page import column, points_of, states_at

from tokenfields.explorer import quantities
from tokenfields.explorer.scene import Scene
from tokenfields.formats.settings import Settings
from tokenfields.page.pictures.palette import PALETTE, RAMPS

VOCABULARIES = {
    "default": {},
    "one token": {"n": 1},
    "two tokens": {"n": 2},
    "three tokens": {"n": 3},
    "four tokens": {"n": 4, "view": [170, -80], "roll": 40},
    "wide": {"sigma": 1},
    "pruned": {"prune": 0.5, "by": "random", "view": [0, 90]},
    "biased": {"n": 30, "bias": 0.4, "seed": 3},
    "holes": {"n": 6, "bias": 1, "seed": 12},
    "zoomed": {"n": 300, "sigma": 0, "zoom": 6},
}


def rgb(colours):
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours])


def colour_numbers(report):
    return Scene(Settings().changed(report["settings"])).get(quantities.colours)


def look(tab, report, view):
    """The view's pixels, which of them lie in its disc, and every token's score at each."""
    picture = tab.picture(view)
    side = len(picture)
    places = (np.arange(side) + 0.5 - side / 2) / (side / 2 - side / (2 * tab.disc(view)[1] + 2))
    across, up = np.meshgrid(places, -places)
    points, bias = points_of(report)
    scores = states_at(report["settings"], view, across, up) @ points.T + bias
    scores[..., column(report, "pruned")] = -np.inf
    return picture, across**2 + up**2 < 1, scores


def palette_numbers(picture):
    """Each pixel's place in the palette, or -1 where a line, dot or label lies over the field."""
    matches = np.abs(picture[..., None, :] - rgb(PALETTE)).max(axis=-1) <= 2
    return np.where(matches.any(axis=-1), matches.argmax(axis=-1), -1)


def assert_winners_show(tab, report, view):
    picture, disc, scores = look(tab, report, view)
    seen, winner = palette_numbers(picture), scores.argmax(axis=-1)
    interior = ndimage.maximum_filter(winner, 3) == ndimage.minimum_filter(winner, 3)
    plain = ndimage.binary_erosion(disc, iterations=2) & interior & (seen >= 0)
    wrong = plain & (seen != colour_numbers(report)[winner])
    assert plain.sum() > 0.45 * disc.sum()
    # The edge of a letter or a ring can happen to have another field's colour, but never a patch.
    assert not ndimage.binary_erosion(wrong, np.ones((2, 2))).any()
    assert wrong.sum() < 1e-3 * plain.sum()


@pytest.mark.parametrize("view", ["globe", "map"])
@pytest.mark.parametrize("name", VOCABULARIES)
def test_the_colour_under_a_point_is_the_winners(tab, name, view):
    assert_winners_show(tab, tab.set(**VOCABULARIES[name]).report(), view)


def test_the_winner_shows_at_twice_the_pixel_density(phone):
    assert len(phone.picture("globe")) == 2 * (2 * phone.disc("globe")[1] + 2)
    assert_winners_show(phone, phone.report(), "globe")


@pytest.mark.parametrize("name", [name for name in VOCABULARIES if name not in ("zoomed", "pruned")])
def test_each_cells_share_of_the_map_is_its_area(tab, name):
    report = tab.set(**VOCABULARIES[name], eps=0).report()
    picture, disc, scores = look(tab, report, "map")
    seen, winner = palette_numbers(picture), scores.argmax(axis=-1)
    seen = seen[tuple(ndimage.distance_transform_edt(seen < 0, return_indices=True)[1])]
    # Tokens share colours, so a pixel goes to the nearest true cell of the colour that it shows.
    colours, area = colour_numbers(report), column(report, "area")
    owners = np.unique(winner[disc])
    distance = np.array([ndimage.distance_transform_edt(winner != token) for token in owners])
    drawn = owners[np.where(colours[owners][:, None, None] == seen, distance, 1e9).argmin(axis=0)]
    share = np.bincount(drawn[disc], minlength=len(area)) / disc.sum()
    assert np.abs(share - area).max() < 0.004

    points, bias = points_of(report)
    at_rim = (bias - points[:, 0]).argmax()  # its cell holds the antipode, and is drawn as a ring
    assert (drawn[disc & (winner == at_rim)] == at_rim).mean() > 0.8


@pytest.mark.parametrize("view", ["globe", "map"])
@pytest.mark.parametrize("shade", ["blend", "entropy", "token"])
@pytest.mark.parametrize(
    "values", [{}, {"beta": 80, "n": 12, "bias": 0.2}, {"beta": 0.5, "n": 8, "cull": True}], ids=str
)
def test_soft_shading_is_the_softmax(tab, values, shade, view):
    bare = ndimage.binary_erosion(
        palette_numbers(tab.set(**values, eps=0, topic="vocabulary").picture(view)) >= 0, iterations=2
    )
    report = tab.set(shade=shade).report()
    picture, disc, scores = look(tab, report, view)
    probabilities = softmax(report["settings"]["beta"] * scores, axis=-1)
    if shade == "blend":
        expected = probabilities @ rgb(PALETTE)[colour_numbers(report)]
    else:
        entropy = entr(probabilities).sum(axis=-1) / np.log((~column(report, "pruned")).sum())
        share = entropy if shade == "entropy" else np.sqrt(probabilities[..., report["probe"]["winner"]])
        stops = rgb(RAMPS[shade])
        expected = np.stack([np.interp(share, np.linspace(0, 1, len(stops)), c) for c in stops.T], axis=-1)
    assert bare.sum() > 0.4 * disc.sum()
    assert np.percentile(np.abs(picture - expected).max(axis=-1)[bare & disc], 99) < 2.5


def test_the_gauge_moves_naive_dots_and_no_field(tab):
    before, after = tab.set(dots="naive").picture("map"), tab.set(shift=2).picture("map")
    assert not np.array_equal(before, after)
    fields = [palette_numbers(picture) for picture in (before, after)]
    both = (fields[0] >= 0) & (fields[1] >= 0)
    assert (fields[0] == fields[1])[both].mean() > 0.9995


def test_the_band_covers_the_states_within_eps_of_a_border(tab):
    plain = tab.set(n=12, eps=4, topic="brittleness").picture("map")
    report = tab.set(band=True).report()
    picture, disc, scores = look(tab, report, "map")
    tinted = np.abs(picture - plain).max(axis=-1) > 12
    points, winner = points_of(report)[0], scores.argmax(axis=-1)
    gaps = scores.max(axis=-1, keepdims=True) - scores
    lengths = np.linalg.norm(points[:, None] - points, axis=-1)[winner]
    sines = np.divide(gaps, lengths, out=np.ones_like(gaps), where=lengths > 0)
    brittle = sines.min(axis=-1) < np.sin(np.radians(4))
    assert brittle[disc].mean() == pytest.approx(report["brittle_share"], abs=0.002)
    assert tinted[ndimage.binary_erosion(brittle & disc) & (palette_numbers(plain) >= 0)].all()
    assert not tinted[ndimage.binary_erosion(~brittle & disc, iterations=2)].any()
