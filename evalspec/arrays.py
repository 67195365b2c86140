"""Names for the array types that cross package borders."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.signedinteger[Any]]  # as narrow as the values allow: widen before arithmetic
Mask = NDArray[np.bool_]
