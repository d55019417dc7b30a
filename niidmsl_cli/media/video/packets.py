"""PyAV's values with the types that they have once a container has been read."""

from fractions import Fraction
from typing import Any

import av


def stream_of(packet: av.Packet) -> Any:
    """Only a packet that was made by hand has none."""
    assert packet.stream is not None
    return packet.stream


def fraction(rational: Any) -> Fraction:
    """From version 19, PyAV gives rates and time bases in a type of its own."""
    return Fraction(rational.numerator, rational.denominator)
