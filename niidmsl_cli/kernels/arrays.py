"""The types of kernels' arrays: C-contiguous, named by their values and their dimensions."""

from typing import Annotated, NamedTuple

import numpy as np


class ArrayType(NamedTuple):
    dtype: str
    dimensions: int
    is_read_only: bool = False


Bools1 = Annotated[np.ndarray, ArrayType("bool", 1)]
Bytes1 = Annotated[np.ndarray, ArrayType("uint8", 1)]
Bytes2 = Annotated[np.ndarray, ArrayType("uint8", 2)]
Bytes3 = Annotated[np.ndarray, ArrayType("uint8", 3)]
Shorts2 = Annotated[np.ndarray, ArrayType("int16", 2)]
Shorts3 = Annotated[np.ndarray, ArrayType("int16", 3)]
Ints1 = Annotated[np.ndarray, ArrayType("int32", 1)]
Ints2 = Annotated[np.ndarray, ArrayType("int32", 2)]
Longs1 = Annotated[np.ndarray, ArrayType("int64", 1)]
Longs2 = Annotated[np.ndarray, ArrayType("int64", 2)]
Floats1 = Annotated[np.ndarray, ArrayType("float32", 1)]
Floats2 = Annotated[np.ndarray, ArrayType("float32", 2)]
Floats3 = Annotated[np.ndarray, ArrayType("float32", 3)]
Floats4 = Annotated[np.ndarray, ArrayType("float32", 4)]
Doubles1 = Annotated[np.ndarray, ArrayType("float64", 1)]
Doubles2 = Annotated[np.ndarray, ArrayType("float64", 2)]
Doubles3 = Annotated[np.ndarray, ArrayType("float64", 3)]

# A frame's own memory, which may belong to a decoder or to the caller.
FramePlane = Annotated[np.ndarray, ArrayType("uint8", 2, True)]
FrameValues = Annotated[
    np.ndarray,
    ArrayType("uint8", 1, True),
    ArrayType("uint16", 1, True),
    ArrayType("float32", 1, True),
]
