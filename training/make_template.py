"""Rebuild resources/template from the copy of MNI ICBM152 2009a in the `nilearn` wheel.

Run as `python training/make_template.py`, with `nilearn` installed.
"""

from importlib.metadata import distribution

import nibabel
import numpy as np

from radiogui.io.template import TEMPLATE_FILE, VERSION

SOURCE = "nilearn/datasets/data/mni_icbm152_{}_tal_nlin_sym_09a_converted.nii.gz"
MARGIN_VOXELS = 2


def main() -> None:
    images = [
        nibabel.load(distribution("nilearn").locate_file(SOURCE.format(kind)))
        for kind in ("t1", "gm", "wm")
    ]
    # The source is RAS at 1 mm; reversing two axes makes it LPS.
    maps = np.stack([np.asarray(image.dataobj, np.uint8)[::-1, ::-1] for image in images])
    assert np.array_equal(maps, maps[:, ::-1]), "only a symmetric template can be halved"
    _, i, j, k = maps.shape
    origin = (images[0].affine @ (i - 1, j - 1, 0, 1))[:3] * (-1, -1, 1)

    nonzero = np.argwhere(maps.any(axis=0))
    low = np.maximum(nonzero.min(axis=0) - MARGIN_VOXELS, 0)
    high = np.minimum(nonzero.max(axis=0) + MARGIN_VOXELS + 1, (i, j, k))
    right_half = maps[:, low[0] : i // 2 + 1, low[1] : high[1], low[2] : high[2]]
    np.savez_compressed(TEMPLATE_FILE, version=VERSION, right_half=right_half, origin=origin + low)


if __name__ == "__main__":
    main()
