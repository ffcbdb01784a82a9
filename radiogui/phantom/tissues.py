"""Define each tissue's signal on each sequence. The values are typical, not measured."""

from typing import NamedTuple

import numpy as np


class Tissue(NamedTuple):
    """Signals are in arbitrary units; `b0` is the fat-suppressed signal of a diffusion scan."""

    t1: float
    t1c: float
    t2: float
    flair: float
    b0: float
    adc: float  # mm²/s
    fa: float
    rcbv: float  # white matter is 1

    def get_value(self, quantity: str) -> float:
        """Return the value of `quantity`, which is "b0" or the value of a `Role`."""
        return {
            "t1": self.t1,
            "t1c": self.t1c,
            "t2": self.t2,
            "flair": self.flair,
            "b0": self.b0,
            "adc": self.adc,
            "fa": self.fa,
            "rcbv": self.rcbv,
        }[quantity]


WHITE = Tissue(620, 620, 330, 380, 420, 0.74e-3, 0.46, 1.0)
GREY = Tissue(430, 460, 490, 490, 600, 0.86e-3, 0.12, 2.2)
FLUID = Tissue(130, 130, 1250, 70, 1400, 3.0e-3, 0.04, 0.1)
BONE = Tissue(45, 50, 30, 25, 0, 1.0e-3, 0, 0)
MARROW = Tissue(600, 620, 430, 330, 15, 0.5e-3, 0, 0)
MUSCLE = Tissue(340, 400, 190, 230, 30, 1.45e-3, 0, 0)
FAT = Tissue(1000, 1000, 760, 600, 25, 0.4e-3, 0, 0)
SKIN = Tissue(430, 520, 330, 300, 20, 1.2e-3, 0, 0)
AIR = Tissue(0, 0, 0, 0, 0, 1.0e-3, 0, 0)
BLOOD = Tissue(330, 880, 90, 110, 60, 2.0e-3, 0, 5.0)

ENHANCING = Tissue(410, 1120, 720, 640, 820, 1.02e-3, 0.19, 4.2)
NECROSIS = Tissue(260, 280, 1120, 520, 1250, 2.2e-3, 0.06, 0.3)
OEDEMA = Tissue(440, 440, 740, 790, 900, 1.5e-3, 0.17, 0.7)

# Ordered from the inside of a head outwards. A voxel stores a one-byte code along this sequence,
# so intermediate codes mix adjacent tissues and simulating an image is one table lookup.
LAYERS = (WHITE, GREY, FLUID, BONE, MARROW, BONE, MUSCLE, FAT, SKIN, AIR, BLOOD)
CODES = np.arange(len(LAYERS)) * 25
(
    IN_WHITE,
    IN_GREY,
    IN_FLUID,
    IN_INNER_TABLE,
    IN_MARROW,
    IN_OUTER_TABLE,
    IN_MUSCLE,
    IN_FAT,
    IN_SKIN,
    IN_AIR,
    IN_BLOOD,
) = CODES.tolist()


def build_lookup_table(layers: tuple[Tissue, ...], quantity: str) -> np.ndarray:
    """Return the value of ``quantity`` for each of the 256 tissue codes."""
    values = [tissue.get_value(quantity) for tissue in layers]
    return np.interp(np.arange(256), CODES, values).astype(np.float32)
