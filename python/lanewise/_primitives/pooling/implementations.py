"""The algorithms of forward pooling. The first that accepts a call runs it."""

from lanewise._primitives.pooling.centred_windows import CENTRED_WINDOWS
from lanewise._primitives.pooling.large_windows import LARGE_WINDOWS, NARROW_RUNS
from lanewise._primitives.pooling.scans import scans_where_faster_than
from lanewise._primitives.pooling.square_pixels import SQUARE_PIXELS
from lanewise._primitives.pooling.square_windows import SQUARE_WINDOWS
from lanewise._primitives.pooling.tiles import CHANNELS_LAST, GATHERED_PLANES, PLANAR, WHOLE_PLANES

# These read every tap of every window, or of each of its rows and columns.
_BY_TAPS = (
    SQUARE_PIXELS,
    CENTRED_WINDOWS,
    CHANNELS_LAST,
    SQUARE_WINDOWS,
    NARROW_RUNS,
    WHOLE_PLANES,
    GATHERED_PLANES,
    PLANAR,
    LARGE_WINDOWS,
)
IMPLEMENTATIONS = (scans_where_faster_than(_BY_TAPS), *_BY_TAPS)
