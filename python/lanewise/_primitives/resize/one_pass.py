"""What both one-pass algorithms need. Their kernels make each pixel straight from the source, without a buffer."""

from lanewise._core.target import Target
from lanewise._primitives.resize.picture import Picture
from lanewise._primitives.resize.tables import Table


def is_bilinear(picture: Picture, target: Target) -> str | None:
    if picture.outer or not (picture.row_table and picture.column_table):
        return f"resamples along ({', '.join(picture.tables)}); needs just the rows and the columns"
    if (taps := max(table.taps for table in both_tables(picture))) > 2:
        return f"an axis has {taps} taps; needs at most 2"
    return None if picture.is_dense else "a source row is strided, unaligned or byte-swapped; needs none of those"


def both_tables(picture: Picture) -> tuple[Table, Table]:
    """The vertical one and the horizontal one."""
    return picture.tables[picture.rows.axis], picture.tables[picture.columns[0].axis]


def suits_unsigned_fixed_point(picture: Picture, target: Target) -> str | None:
    if not picture.may_use_fixed_point:
        return "makes a gradient or a temporary; needs a forward result, for fixed point"
    least = min(table.weights.min() for table in both_tables(picture))
    return f"a weight is {least:g}; needs none below 0" if least < 0 else None
