"""Name the feature columns of FA slices: one per pixel per visit."""

from functools import cache

from radiogui.core.errors import InputError

# Counted back from the current visit, so that patients with fewer visits share the last ones.
VISIT_LABELS = ("earliest", "previous", "current")


@cache
def list_pixel_names(visit_count: int, row_count: int, column_count: int) -> tuple[str, ...]:
    """List the column names, oldest visit first, then row by row from anterior."""
    return tuple(
        f"fa_{visit}.{row}.{column}"
        for visit in VISIT_LABELS[-visit_count:]
        for row in range(row_count)
        for column in range(column_count)
    )


def parse_pixel_shape(names: tuple[str, ...]) -> tuple[int, int, int]:
    """Recover the arguments of ``list_pixel_names`` from ``names``, or raise ``InputError``."""
    last = names[-1].split(".")[1:] if names else []
    if len(last) == 2 and all(field.isdecimal() for field in last):
        rows, columns = (int(field) + 1 for field in last)
        visits = len(names) // (rows * columns)
        if visits and tuple(names) == list_pixel_names(visits, rows, columns):
            return visits, rows, columns
    raise InputError("The dictionary method learns from FA images, not from a table of features.")
