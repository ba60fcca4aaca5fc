"""Names for the array types that the annotations use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]
# One element of a structured array, or such an array: kernels read its fields as attributes.
type Record = Any
type Records = Any
