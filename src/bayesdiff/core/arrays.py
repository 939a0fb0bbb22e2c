"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Numbers = Any
"""A number, or an array of numbers that broadcasts against the other arguments."""
Draws = dict[str, Array]
"""Draws by name, each shaped (chain, draw) unless said otherwise."""
