"""Properties of the proposed category on seeded random courses, for every set of criteria."""

import datetime as dt
import math
import random
from dataclasses import replace

import pytest

from radiogui.analysis.response import criteria as rules
from radiogui.analysis.response.comparison import StudyMeasurements, choose_targets
from radiogui.analysis.response.rano import propose_category
from radiogui.core.history import History, Therapy, Treatment
from radiogui.core.response import ClinicalSigns, LesionSize
from radiogui.core.response import ResponseCategory as C

COURSE_COUNT = 150
RADIOTHERAPY_END = dt.date(2024, 3, 1)
RESPONSES = (
    *(C.COMPLETE, C.PRELIMINARY_COMPLETE, C.PARTIAL, C.PRELIMINARY_PARTIAL),
    *(C.MINOR, C.PRELIMINARY_MINOR),
)
BEST_TO_WORST = (
    *(*RESPONSES, C.STABLE, C.PSEUDOPROGRESSION, C.NOT_EVALUABLE, C.EQUIVOCAL),
    *(C.PRELIMINARY_PROGRESSION, C.UNTIMED_PROGRESSION, C.PROGRESSION_OR_RADIATION, C.PROGRESSION),
)
# Per criteria: an independent burden function, and the burden of a 5 mm lesion.
BURDENS = {
    rules.RANO_2: (lambda size: size.longest_mm * size.perpendicular_mm, 25),
    rules.RANO_2_VOLUME: (lambda size: size.enhancing_ml or 0, 0.066),
    rules.RANO_2_NON_ENHANCING: (lambda size: size.longest_mm * size.perpendicular_mm, 25),
    rules.RANO_2_NON_ENHANCING_VOLUME: (lambda size: size.volume_ml, 0.066),
    rules.RANO_BM: (lambda size: size.longest_mm, 5),
}
pytestmark = pytest.mark.parametrize("criteria", BURDENS, ids=lambda criteria: criteria.name)


def make_ellipsoid(criteria, longest_mm, perpendicular_mm):
    longest_mm, perpendicular_mm = sorted((longest_mm, perpendicular_mm), reverse=True)
    volume_ml = math.pi / 6000 * longest_mm * perpendicular_mm**2
    enhancing_ml = 0 if criteria.non_enhancing else 0.7 * volume_ml
    slice_count = math.ceil(perpendicular_mm / 3)
    return LesionSize(longest_mm, perpendicular_mm, volume_ml, slice_count, 3, enhancing_ml)


def generate_course(criteria, seed):
    """Return 2 to 6 scans of 1 to 7 lesions that grow, shrink, vanish and appear; and a history."""
    rng = random.Random(seed)
    lesions = {str(n): 3 * 20 ** rng.random() for n in range(rng.randint(1, 7))}
    present = {lesion: rng.random() < 0.9 for lesion in lesions}
    scans, days = [], 20
    for _ in range(rng.randint(2, 6)):
        date, sizes = RADIOTHERAPY_END + dt.timedelta(days), {}
        trend, spread = rng.choice((0.5, 0.8, 1, 1, 1.2)), rng.choice((0.02, 0.1, 0.4))
        for lesion in lesions:
            lesions[lesion] *= trend * rng.lognormvariate(0, spread)
            present[lesion] ^= rng.random() < 0.04
            longest_mm = lesions[lesion] * present[lesion]
            sizes[lesion] = make_ellipsoid(criteria, longest_mm, longest_mm * rng.uniform(0.8, 0.9))
        scans.append(StudyMeasurements(str(date), date, sizes))
        days += rng.choice((14, 28, 40, 90))
    therapy = rng.choice((Therapy.RADIOTHERAPY,) * 3 + (Therapy.RADIOSURGERY,))
    treatment = Treatment(therapy, RADIOTHERAPY_END, RADIOTHERAPY_END)
    return (
        scans,
        History(criteria.tumour, treatments=(treatment,), never_given=(Therapy.STEROIDS,)),
        rng,
    )


def get_category(criteria, scans, history):
    targets = choose_targets(criteria, scans[0], {})
    return propose_category(
        criteria, scans, targets, history, {n: n for n in scans[0].sizes}
    ).category


def replace_size(scan, lesion, size):
    return replace(scan, sizes={**scan.sizes, lesion: size})


def test_propose_enlarging_any_lesion_never_improves_the_category(criteria):
    worsened_count = 0
    for seed in range(COURSE_COUNT):
        (*earlier, latest), history, rng = generate_course(criteria, seed)
        latest = replace(latest, signs=ClinicalSigns(growth_equivocal=seed % 5 == 0))
        rank = BEST_TO_WORST.index(get_category(criteria, [*earlier, latest], history))
        for lesion, size in latest.sizes.items():
            gains_mm = [rng.choice((0.5, 2, 5, 20)) * rng.random() for _ in range(2)]
            larger = make_ellipsoid(
                criteria, size.longest_mm + gains_mm[0], size.perpendicular_mm + gains_mm[1]
            )
            category = get_category(
                criteria, [*earlier, replace_size(latest, lesion, larger)], history
            )
            assert BEST_TO_WORST.index(category) >= rank, (seed, lesion)
            worsened_count += BEST_TO_WORST.index(category) > rank
    assert worsened_count > 15


def test_propose_burden_50_per_cent_above_nadir_is_never_stable_or_response(criteria):
    get_burden, minimum_increase = BURDENS[criteria]
    checked_count = 0
    for seed in range(COURSE_COUNT):
        scans, history, _ = generate_course(criteria, seed)
        totals = [sum(map(get_burden, scan.sizes.values())) for scan in scans]
        for index in range(1, len(scans)):
            nadir = min(totals[:index])
            if totals[index] >= max(1.5 * nadir, nadir + minimum_increase):
                category = get_category(criteria, scans[: index + 1], history)
                assert category not in (*RESPONSES, C.STABLE), (seed, index)
                checked_count += 1
    assert checked_count > 15


def test_propose_truncating_a_lesion_never_gives_a_response_or_a_false_progression(criteria):
    for seed in range(COURSE_COUNT):
        (*earlier, latest), history, rng = generate_course(criteria, seed)
        lesion, size = max(latest.sizes.items(), key=lambda item: item[1].longest_mm)
        if size.present:
            visible = make_ellipsoid(
                criteria, size.longest_mm, size.perpendicular_mm * rng.random()
            )
            cut = replace_size(latest, lesion, replace(visible, truncated=True))
            full_rank, cut_rank, floor = map(
                BEST_TO_WORST.index,
                (
                    *(get_category(criteria, [*earlier, s], history) for s in (latest, cut)),
                    C.NOT_EVALUABLE,
                ),
            )
            assert floor <= cut_rank <= max(full_rank, floor), seed


def test_propose_clinical_decline_is_always_progression(criteria):
    for seed in range(COURSE_COUNT // 4):
        (*earlier, latest), history, _ = generate_course(criteria, seed)
        declined = replace(latest, signs=ClinicalSigns(clinical_decline=True))
        assert get_category(criteria, [*earlier, declined], history) is C.PROGRESSION, seed
