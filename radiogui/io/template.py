"""Load the bundled template: MNI ICBM152 2009a, symmetric, skull-stripped, at 1 mm."""

from functools import cache

import numpy as np

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Template, Volume
from radiogui.io.directories import get_resource_path

TEMPLATE_FILE = get_resource_path("template", "icbm152-2009a.npz")
VERSION = 1


@cache
def load_template() -> Template:
    """Load the template in LPS (MNI's x and y negated). T1 and both tissues range from 0 to 1."""
    with np.load(TEMPLATE_FILE) as stored:
        if stored["version"] != VERSION:
            raise InputError("The brain template belongs to another version of radiogui.")
        half, origin = stored["right_half"], stored["origin"]
    maps = np.concatenate([half, half[:, -2::-1]], axis=1) * np.float32(1 / 255)
    maps.setflags(write=False)
    grid = Grid.from_spacing(maps.shape[1:], 1, origin)
    t1, grey, white = (Volume(values, grid) for values in maps)
    return Template(t1, grey, white, Mask(t1.data > 0, grid))
