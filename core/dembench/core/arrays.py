"""Names for the kinds of array that signatures use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Integers = NDArray[np.integer[Any]]
type Booleans = NDArray[np.bool_]
type Pixels = NDArray[Any]
