"""Define size limits far above any real study. Larger input is rejected before reading."""

import math
from collections.abc import Sequence

from radiogui.core.errors import InputError

GB = 10**9
MAX_FILES = 500_000  # in a directory or a zip
MAX_FILE_BYTES = 4 * GB
MAX_UNPACKED_BYTES = 20 * GB
MAX_HEADER_BYTES = GB // 4  # an enhanced file of 30,000 frames has about 150 MB
MAX_VOLUME_VOXELS = 2**29  # 1024 x 1024 x 512
MAX_SERIES_VOXELS = 2**30  # over all volumes; 4 GB once read


def describe_size_problem(shape: Sequence[int]) -> str:
    """Return why an image of ``shape`` exceeds the limits; empty if it does not."""
    dimensions = [int(side) for side in shape]
    for voxels, limit in ((dimensions[:3], MAX_VOLUME_VOXELS), (dimensions, MAX_SERIES_VOXELS)):
        if math.prod(voxels) > limit:
            size = " x ".join(map(str, voxels))
            return f"An image of {size} voxels is past the limit of {limit:,}."
    return ""


def check_size(shape: Sequence[int]) -> None:
    if problem := describe_size_problem(shape):
        raise InputError(problem)
