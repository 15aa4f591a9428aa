"""How much work a product is to the threads, and into how many units it is cut for them."""

from lanewise._lowering.stage import WORK_PER_THREAD

CORES = 8  # those of a usual board. Cuts follow the shape alone, as a program serves any number of threads.

# For each multiply-add. They count for more than the time that they take: layers follow each other closely, so their
# threads are awake and pay for themselves on small ones too.
TILE_WORK, DEPTHWISE_WORK = 2, 8


def units_for(work: float) -> int:
    """Each further unit costs one thread a little, so there are no more than could each keep one busy."""
    return int(min(work / (2 * WORK_PER_THREAD) + 1, CORES))
