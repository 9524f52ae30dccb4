"""Where products with a head's rows are taken."""

from typing import Any

import numpy as np

from tokenfields.head.stored import Stored


class Device:
    """NumPy, on the CPU. A subclass takes the same products with torch, on a model's own device.

    `xp` is the library of the device's arrays. Code that uses it keeps to what NumPy and torch spell alike.
    """

    name = "cpu"
    xp: Any = np

    def put(self, array: Stored) -> Any:
        """Move a NumPy array to the device. The two may share their memory."""
        return array

    def get(self, array: Any) -> Stored:
        """Bring an array of the device back to NumPy."""
        return np.asarray(array)

    def widen(self, array: Any) -> Any:
        """Return a copy in float64, or in float32 on a device that has no float64."""
        return array.astype(np.float64)

    def multiply(self, left: Any, right: Any) -> Any:
        """Return `left @ right` for two arrays of the device, in their full precision."""
        return left @ right

    def exact_product(self, left: Stored, right: Stored) -> Stored:
        """Return `left @ right` for two NumPy arrays of float64."""
        return self.get(self.multiply(self.put(left), self.put(right)))


CPU = Device()
