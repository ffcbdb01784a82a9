"""Define each disease's appearance and its change between visits.

Each has one trait from 0, typical of the question's first verdict, to 1, typical of its second.
Nothing else distinguishes the verdicts, so the trait alone sets a cohort's class overlap.
"""

import datetime as dt
from dataclasses import replace

from radiogui.core.grid import Point
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.phantom.bodies import THIGH_CENTRE_MM
from radiogui.phantom.lesions import Mass
from radiogui.phantom.tissues import ENHANCING, NECROSIS

GLIOMA_DATES = (dt.date(2025, 1, 13), dt.date(2025, 4, 18), dt.date(2025, 7, 11))
GLIOMA_HISTORY = History(
    Tumour.GLIOMA,
    known_primary=False,
    treatments=(
        Treatment(Therapy.SURGERY, dt.date(2025, 1, 20), dt.date(2025, 1, 20), "biopsy"),
        Treatment(Therapy.RADIOTHERAPY, dt.date(2025, 2, 10), dt.date(2025, 3, 21), "60 Gy"),
        Treatment(Therapy.CHEMOTHERAPY, dt.date(2025, 2, 10), None, "temozolomide"),
    ),
    never_given=(Therapy.BEVACIZUMAB, Therapy.RADIOSURGERY, Therapy.STEROIDS),
)
SARCOMA_DATES = (dt.date(2025, 3, 3), dt.date(2025, 3, 12), dt.date(2025, 4, 4))
SARCOMA_HISTORY = History(
    Tumour.SARCOMA,
    treatments=(
        Treatment(Therapy.RADIOTHERAPY, dt.date(2025, 3, 10), dt.date(2025, 3, 14), "30 Gy"),
    ),
)


def build_untreated_mass(centre: Point, seed: int, metastasis: float, size: float = 1) -> Mass:
    """Interpolate from a lobulated, necrotic glioblastoma to a round, T2-dark metastasis."""
    lerp = _TraitInterpolator(metastasis)
    return Mass(
        centre,
        16.5 * size,
        stretch=(lerp(0.96, 1), lerp(1.15, 1.02), lerp(0.95, 1)),
        lobulation=lerp(0.13, 0.02),
        rim_mm=lerp(4.5, 9) * size,
        oedema_mm=lerp(11, 15),
        mottling=lerp(0.11, 0.04),
        rim=ENHANCING._replace(t2=lerp(760, 470), flair=lerp(680, 520)),
        seed=seed,
    )


def build_glioma_course(
    centre: Point, seed: int, progression: float, size: float = 1
) -> tuple[Mass, Mass, Mass]:
    """Build the mass before treatment, four weeks after radiotherapy, and twelve weeks later.

    Tumour has a thick, cellular, perfused rim. Treatment effect has a thin, finely mottled one,
    with a high ADC and a low FA.
    """
    lerp = _TraitInterpolator(progression)
    before = build_untreated_mass(centre, seed, 0, size)
    baseline = replace(
        before,
        radius_mm=13.5 * size,
        oedema_mm=8,
        rim=before.rim._replace(adc=1.2e-3, fa=lerp(0.1, 0.24), rcbv=2.2),
    )
    latest = replace(
        before,
        radius_mm=18.5 * size,
        rim_mm=lerp(5.5, 8),
        oedema_mm=13,
        mottling=lerp(0.17, 0.09),
        grain_mm=lerp(1.8, 4),
        rim=before.rim._replace(
            t1c=lerp(900, 1150),
            t2=lerp(850, 660),
            adc=lerp(1.5e-3, 0.92e-3),
            fa=lerp(0.07, 0.3),
            rcbv=lerp(0.9, 4.5),
        ),
    )
    return before, baseline, latest


def build_sarcoma_course(seed: int, response: float, size: float = 1) -> tuple[Mass, ...]:
    """Build the mass at three stages of radiotherapy. ``response`` raises necrosis and ADC."""
    lerp = _TraitInterpolator(response)
    x, y, z = THIGH_CENTRE_MM
    return tuple(
        Mass(
            (x + 12, y + 36, z),
            23 * size * lerp(1, 1 - 0.12 * effect),
            stretch=(1.1, 0.9, 1.6),
            lobulation=0.07,
            rim_mm=size * lerp(16, 16 - 9 * effect),
            oedema_mm=4,
            grain_mm=6,
            rim=ENHANCING._replace(
                t1c=lerp(950, 950 - 250 * effect),
                adc=lerp(1.1e-3 + 0.05e-3 * effect, 1.1e-3 + 0.6e-3 * effect),
            ),
            centre_tissue=NECROSIS._replace(adc=2.4e-3),
            seed=seed,
        )
        for effect in (0, 0.45, 1)
    )


class _TraitInterpolator:
    """Interpolate linearly at ``trait`` between a quantity's values at 0 and at 1."""

    def __init__(self, trait: float) -> None:
        self._trait = trait

    def __call__(self, first: float, second: float) -> float:
        return first + (second - first) * self._trait
