"""Names for the array types that the annotations use."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Flags: TypeAlias = NDArray[np.bool_]
# One element of a structured array, or such an array: kernels read its fields as attributes.
Record: TypeAlias = Any
Records: TypeAlias = Any
