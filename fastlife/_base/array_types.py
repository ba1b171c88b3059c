"""Names for the kinds of array that the package passes round."""

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]  # the states of cells, pixels or flags
Bits = NDArray[np.uint32]  # 32 packed cells to an element: a row of a tile
Words = NDArray[np.uint64]  # 64 packed cells to an element
Integers = NDArray[np.int64]  # coordinates, counts and the records that kernels read
Floats = NDArray[np.float32]  # the densities of a picture
