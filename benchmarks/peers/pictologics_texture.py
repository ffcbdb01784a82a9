"""Compute first-order and texture features with pictologics, once per line of input.

Arguments: INPUT.npz RESULT.json THREADS.
"""

import json
import os
import sys
import time
from pathlib import Path

for pool in ("NUMBA", "OPENBLAS"):  # read as each is imported
    os.environ[f"{pool}_NUM_THREADS"] = sys.argv[3]

import numpy as np  # noqa: E402
from pictologics.features import intensity, texture  # noqa: E402
from pictologics.preprocessing import discretise_image  # noqa: E402

FAMILIES = ("glcm", "glrlm", "glszm", "ngtdm")
LEVELS = 32

with np.load(sys.argv[1]) as arrays:
    pixels, mask = arrays["pixels"].astype(float), arrays["mask"]
mask_uint8 = mask.astype(np.uint8)
for _ in sys.stdin:
    start = time.perf_counter()
    levels = discretise_image(pixels, "FBN", mask_uint8, LEVELS)
    features = intensity.calculate_intensity_features(pixels[mask])
    features |= intensity.calculate_intensity_histogram_features(levels[mask], LEVELS)
    features |= texture.calculate_all_texture_features(
        levels, mask_uint8, LEVELS, families=FAMILIES
    )
    seconds = time.perf_counter() - start
    Path(sys.argv[2]).write_text(json.dumps({k: float(x) for k, x in features.items()}))
    print(seconds)
