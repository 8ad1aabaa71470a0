"""Conversion of 16-bit, 32-bit and floating-point samples to 8 bits."""

import numpy as np

# Data of a lower depth is often stored unscaled in 16 bits. Taken as 16-bit data, it would be nearly black.
UNSCALED_BIT_DEPTHS = (8, 10, 12, 16)
# Floats up to this are in the range 0 to 1, with highlights above it. In the range 0 to 255 they are black.
MAX_UNIT_RANGE_VALUE = 16
# Resampling filters undershoot zero. Data is signed only if its minimum is below this share of its maximum.
MAX_UNDERSHOOT = 0.25


def convert_to_uint8(samples: np.ndarray) -> np.ndarray:
    """Return `samples` as uint8, scaled from the range that their values imply.

    Signed data is stretched from its minimum to its maximum. NaN is black, and infinities are clipped.
    """
    is_float = samples.dtype.kind == "f"
    is_finite = np.isfinite(samples)
    minimum, maximum = (float(bound(samples, initial=0, where=is_finite)) for bound in (np.min, np.max))
    if minimum < -MAX_UNDERSHOOT * maximum:
        scaled = np.rint((samples / (maximum - minimum) - minimum / (maximum - minimum)) * 255)
    elif is_float and maximum <= MAX_UNIT_RANGE_VALUE:
        scaled = np.rint(samples * 255)
    elif is_float and maximum <= 255 * (1 + MAX_UNDERSHOOT):
        scaled = np.rint(samples)
    else:
        bit_count = int(maximum).bit_length()
        bit_depth = next((depth for depth in UNSCALED_BIT_DEPTHS if bit_count <= depth), bit_count)
        scaled = samples / 2.0 ** (bit_depth - 8) if is_float else samples >> (bit_depth - 8)
    return np.nan_to_num(scaled.clip(0, 255), copy=False).astype(np.uint8)
