"""Hidden states to calibrate and score on: uniform, or a mixture of von Mises-Fisher clusters."""

import numpy as np

from tokenfields.geometry.arrays import Floats
from tokenfields.geometry.toy import series, streams


def uniform_states(seed: int, stream: str, count: int) -> Floats:
    """Draw (count, 3) states uniformly on the sphere."""
    height = 2 * streams.uniform(seed, stream + " height", count) - 1
    return streams.on_sphere(height, streams.uniform(seed, stream + " azimuth", count))


def clustered_states(seed: int, stream: str, count: int, centres: Floats, concentration: float) -> Floats:
    """Draw (count, 3) states with density ∝ exp(κ · centre · x), about each unit centre in turn."""
    share = streams.uniform(seed, stream + " height", count)
    floor = series.exp(np.array([-min(2 * concentration, 700)]))
    height = 1 + series.log(share + (1 - share) * floor) / concentration
    local = streams.on_sphere(np.clip(height, -1, 1), streams.uniform(seed, stream + " azimuth", count))
    return carry(local, centres[np.arange(count) % len(centres)])


def carry(vectors: Floats, poles: Floats) -> Floats:
    """Turn each vector by the shortest rotation that takes the z axis to its pole."""
    x, y, z = poles.T
    south = z < -1 + 1e-9
    shear = (vectors[:, 0] * x + vectors[:, 1] * y) / np.where(south, 1.0, 1 + z)
    lean = vectors[:, 2] - shear
    turned = np.stack(
        [vectors[:, 0] + lean * x, vectors[:, 1] + lean * y, vectors[:, 2] * z - shear * (1 + z)], axis=1
    )
    return np.where(south[:, None], vectors * [1, -1, -1], turned)
