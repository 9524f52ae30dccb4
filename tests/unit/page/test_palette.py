"""The colours stay apart for readers with any common colour blindness."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from tokenfields.page.pictures.palette import PALETTE, RAMPS

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "normal": np.eye(3),
    "protanopia": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deuteranopia": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.01182, 0.04294, 0.968881],
    ],
    "tritanopia": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.3039],
    ],
}
# Ottosson's OKLab, in which a difference of about 0.02 is just noticeable.
CONES = [[0.412221, 0.536333, 0.051446], [0.211903, 0.6807, 0.107397], [0.088302, 0.281719, 0.629979]]
OPPONENTS = [
    [0.210454, 0.793618, -0.004072],
    [1.977998, -2.428592, 0.450594],
    [0.025904, 0.782772, -0.808676],
]


def linear(colours):
    values = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    return np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)


def seen(colours, vision):
    simulated = np.clip(linear(colours) @ np.transpose(VISIONS[vision]), 0, 1)
    return np.cbrt(simulated @ np.transpose(CONES)) @ np.transpose(OPPONENTS)


@pytest.mark.parametrize("vision", VISIONS)
def test_any_two_fields_differ_clearly(vision):
    assert pdist(seen(PALETTE, vision)).min() > 3 * 0.02


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("ramp", RAMPS)
def test_ramps_darken_steadily(ramp, vision):
    assert np.diff(seen(RAMPS[ramp], vision)[:, 0]).max() < -0.05


def test_labels_have_enough_contrast_on_every_field():
    ink, *fields = linear(["#1b1f2a", *PALETTE]) @ [0.2126, 0.7152, 0.0722] + 0.05
    assert min(fields) / ink > 4.5
