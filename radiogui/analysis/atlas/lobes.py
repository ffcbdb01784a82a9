"""Define a coarse map of brain regions by surfaces in standard space.

The surfaces were drawn over the template for radiogui, and are accurate to about 1 cm. Coordinates
here are MNI, in mm: x from the midline, y anterior and z superior.
"""

import numpy as np

CEREBELLUM = "cerebellum"
BRAINSTEM = "brainstem"
BRAIN_REGIONS = (
    BRAINSTEM,
    CEREBELLUM,
    "basal ganglia or thalamus",
    "insula",
    "occipital lobe",
    "temporal lobe",
    "parietal lobe",
    "frontal lobe",
)


def find_brain_regions(points: np.ndarray) -> np.ndarray:
    """Return the index in ``BRAIN_REGIONS`` of each LPS template point in ``points`` (n, 3)."""
    x, y, z = np.abs(points[:, 0]), -points[:, 1], points[:, 2]
    tent = np.exp(-x / 26)
    tentorium_z = -27 + tent * (31 - 0.6 * np.maximum(-58 - y, 0)) - 0.5 * np.maximum(y + 46, 0)
    brainstem_y = np.interp(z, (-70, -45, -30, -5), (-44, -34, -26, -22))
    sylvian_z = np.interp(y, (-70, -45, -22, 0, 24), (18, 20, 10, -3, -16))
    central_y = np.interp(z, (10, 35, 55, 75), (-8, -14, -25, -37))
    occipital_y = np.where(
        x < 25, np.interp(z, (5, 45), (-52, -82)), np.interp(z, (0, 45), (-66, -80))
    )
    rules = [
        (z < -5) & (np.hypot(x / 18, (y - brainstem_y) / 16) < 1),
        (z < tentorium_z) & (y < -26 - 0.5 * np.maximum(x - 30, 0)),
        (x / 33) ** 4 + ((y + 6) / 30) ** 4 + ((z - 5) / 17) ** 4 < 1,
        (x > 26) & (x < 44) & (np.hypot((y + 1) / 27, (z - 3) / 16) < 1),
        y < occipital_y,
        (z < sylvian_z)
        & (y < np.where((x > 22) | (z < -30), 26, 4))
        & (x > np.where(z > -5, 20, 10)),
        y < central_y,
    ]
    return np.select(rules, list(range(len(rules))), len(rules))
