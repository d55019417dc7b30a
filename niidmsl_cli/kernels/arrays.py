"""The types of kernels' arrays: C-contiguous, named by their values and their dimensions."""

from typing import Annotated, NamedTuple

import numpy as np


class Layout(NamedTuple):
    dtype: str
    dimensions: int
    is_read_only: bool = False


Bools1 = Annotated[np.ndarray, Layout("bool", 1)]
Bytes1 = Annotated[np.ndarray, Layout("uint8", 1)]
Bytes2 = Annotated[np.ndarray, Layout("uint8", 2)]
Bytes3 = Annotated[np.ndarray, Layout("uint8", 3)]
Shorts2 = Annotated[np.ndarray, Layout("int16", 2)]
Shorts3 = Annotated[np.ndarray, Layout("int16", 3)]
Ints1 = Annotated[np.ndarray, Layout("int32", 1)]
Ints2 = Annotated[np.ndarray, Layout("int32", 2)]
Longs1 = Annotated[np.ndarray, Layout("int64", 1)]
Longs2 = Annotated[np.ndarray, Layout("int64", 2)]
Floats1 = Annotated[np.ndarray, Layout("float32", 1)]
Floats2 = Annotated[np.ndarray, Layout("float32", 2)]
Floats3 = Annotated[np.ndarray, Layout("float32", 3)]
Floats4 = Annotated[np.ndarray, Layout("float32", 4)]
Doubles1 = Annotated[np.ndarray, Layout("float64", 1)]
Doubles2 = Annotated[np.ndarray, Layout("float64", 2)]
Doubles3 = Annotated[np.ndarray, Layout("float64", 3)]

# A frame's own memory, which may belong to a decoder or to the caller.
FramePlane = Annotated[np.ndarray, Layout("uint8", 2, True)]
FrameValues = Annotated[
    np.ndarray, Layout("uint8", 1, True), Layout("uint16", 1, True), Layout("float32", 1, True)
]
