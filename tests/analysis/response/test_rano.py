"""Test every published response threshold, at it and just below it."""

import datetime as dt
from dataclasses import replace

import pytest

from radiogui.analysis.response.baseline import propose_baseline
from radiogui.analysis.response.comparison import StudyMeasurements, choose_targets
from radiogui.analysis.response.criteria import (
    RANO_2,
    RANO_2_NON_ENHANCING,
    RANO_2_NON_ENHANCING_VOLUME,
    RANO_2_VOLUME,
    RANO_BM,
    format_per_cent_change,
)
from radiogui.analysis.response.rano import propose_category
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.response import ClinicalSigns, LesionSize
from radiogui.core.response import ResponseCategory as C


def make_date(day_offset):
    """Return the date ``day_offset`` days after the end of radiotherapy."""
    return dt.date(2024, 3, 1) + dt.timedelta(day_offset)


RADIOTHERAPY = Treatment(Therapy.RADIOTHERAPY, make_date(-42), make_date(0))
GLIOMA = History(Tumour.GLIOMA, treatments=(RADIOTHERAPY,), never_given=(Therapy.STEROIDS,))
METASTASES = History(Tumour.METASTASIS, never_given=(Therapy.RADIOSURGERY, Therapy.STEROIDS))
ABSENT = LesionSize()


def make_size(longest, perpendicular=20, ml=5):
    return LesionSize(longest, perpendicular, ml, 10, 1, enhancing_ml=ml)


def make_square(side_mm):
    return make_size(side_mm, side_mm)


def make_flair_size(longest, ml=5, enhancing_ml=0):
    return replace(make_size(longest, ml=ml), enhancing_ml=enhancing_ml)


def mark_truncated(lesion):
    return replace(lesion, truncated=True)


def make_scan(day_offset, *sizes, **signs):
    sizes = {name: size for name, size in zip("abcdef", sizes, strict=False) if size}
    return StudyMeasurements(
        f"day {day_offset}", make_date(day_offset), sizes, ClinicalSigns(**signs)
    )


def assess_scans(*scans, criteria=RANO_2, history=None):
    history = history or (METASTASES if criteria is RANO_BM else GLIOMA)
    targets = choose_targets(criteria, scans[0], {})
    return propose_category(criteria, scans, targets, history, {n: f"Lesion {n}" for n in "abcdef"})


def add_treatments(history, *treatments):
    return replace(history, treatments=(*history.treatments, *treatments), never_given=())


@pytest.mark.parametrize(
    ("criteria", "lesion", "expected"),
    [
        (RANO_2, LesionSize(10, 10, 1, 2, 5), True),
        (RANO_2, LesionSize(30, 9.9, 1, 2, 5), False),
        (RANO_2, LesionSize(30, 30, 1, 1, 5), False),
        (RANO_2, LesionSize(12, 12, 1, 2, 6), True),
        (RANO_2, LesionSize(12, 11.9, 1, 2, 6), False),
        (RANO_BM, LesionSize(10, 5, 1, 2, 1), True),
        (RANO_BM, LesionSize(9.9, 9.9, 1, 2, 1), False),
        (RANO_BM, LesionSize(10, 4.9, 1, 2, 1), False),
    ],
)
def test_measurable_follows_size_thresholds(criteria, lesion, expected):
    assert criteria.is_measurable(lesion) is expected


@pytest.mark.parametrize(
    ("criteria", "before", "current", "expected"),
    [
        (RANO_2, make_size(40), make_size(50), C.PROGRESSION),
        (RANO_2, make_size(40), make_size(49.9), C.STABLE),
        (RANO_2, make_size(20.4, 12.3), make_size(25.5, 12.3), C.PROGRESSION),
        (RANO_2, make_size(40), make_size(20), C.PRELIMINARY_PARTIAL),
        (RANO_2, make_size(40), make_size(20.1), C.STABLE),
        (RANO_2_VOLUME, make_size(20, ml=3), make_size(20, ml=4.2), C.PROGRESSION),
        (RANO_2_VOLUME, make_size(20, ml=1), make_size(20, ml=1.4), C.PROGRESSION),
        (RANO_2_VOLUME, make_size(20, ml=3), make_size(90, ml=4.19), C.STABLE),
        (RANO_2_VOLUME, make_size(20, ml=3), make_size(20, ml=1.05), C.PRELIMINARY_PARTIAL),
        (RANO_2_VOLUME, make_size(20, ml=3), make_size(20, ml=1.06), C.STABLE),
        (RANO_BM, make_size(25), make_size(30), C.PROGRESSION),
        (RANO_BM, make_size(30), make_size(35.9), C.STABLE),
        (RANO_BM, make_size(11.4, 8), make_size(16.4, 8), C.PROGRESSION),
        (RANO_BM, make_size(11.4, 8), make_size(16.3, 8), C.STABLE),
        (RANO_BM, make_size(33), make_size(23.1), C.PRELIMINARY_PARTIAL),
        (RANO_BM, make_size(33), make_size(23.2), C.STABLE),
        (RANO_BM, make_size(33), ABSENT, C.PRELIMINARY_COMPLETE),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(50), C.PROGRESSION),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(49.9), C.STABLE),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(30.1), C.STABLE),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(30), C.PRELIMINARY_MINOR),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(20.1), C.PRELIMINARY_MINOR),
        (RANO_2_NON_ENHANCING, make_flair_size(40), make_flair_size(20), C.PRELIMINARY_PARTIAL),
        (
            RANO_2_NON_ENHANCING,
            make_flair_size(40),
            make_flair_size(20, enhancing_ml=0.5),
            C.PROGRESSION,
        ),
        (
            RANO_2_NON_ENHANCING,
            make_flair_size(40),
            make_flair_size(40, enhancing_ml=0.49),
            C.STABLE,
        ),
        (RANO_2_NON_ENHANCING, make_flair_size(40, 5, 0.8), make_flair_size(40, 5, 1.59), C.STABLE),
        (
            RANO_2_NON_ENHANCING_VOLUME,
            make_flair_size(40, 3),
            make_flair_size(40, 4.2),
            C.PROGRESSION,
        ),
        (RANO_2_NON_ENHANCING_VOLUME, make_flair_size(40, 3), make_flair_size(40, 1.81), C.STABLE),
        (
            RANO_2_NON_ENHANCING_VOLUME,
            make_flair_size(40, 3),
            make_flair_size(40, 1.8),
            C.PRELIMINARY_MINOR,
        ),
        (
            RANO_2_NON_ENHANCING_VOLUME,
            make_flair_size(40, 3),
            make_flair_size(40, 1.05),
            C.PRELIMINARY_PARTIAL,
        ),
    ],
)
def test_propose_category_follows_size_thresholds(criteria, before, current, expected):
    assert (
        assess_scans(make_scan(28, before), make_scan(200, current), criteria=criteria).category
        is expected
    )


def test_propose_measures_progression_from_nadir_below_baseline():
    proposal = assess_scans(
        make_scan(28, make_size(100)),
        make_scan(100, make_size(32)),
        make_scan(150, make_size(36)),
        make_scan(200, make_size(40)),
    )
    assert (proposal.category, proposal.nadir.label) == (C.PROGRESSION, "day 100")
    assert (proposal.from_baseline, proposal.from_nadir) == pytest.approx((-60, 25))


@pytest.mark.parametrize(
    ("days", "expected"), [(84, C.PRELIMINARY_PROGRESSION), (85, C.PROGRESSION)]
)
def test_propose_progression_within_twelve_weeks_is_preliminary(days, expected):
    assert (
        assess_scans(make_scan(28, make_size(40)), make_scan(days, make_size(50))).category
        is expected
    )


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (make_scan(88, make_size(62.5)), C.PROGRESSION),
        (make_scan(88, make_size(62.4)), C.PSEUDOPROGRESSION),
        (make_scan(87, make_size(90)), C.PRELIMINARY_PROGRESSION),
        (make_scan(70, make_size(50), pathology_tumour=True), C.PROGRESSION),
        (make_scan(88, make_size(50), clinical_decline=True), C.PROGRESSION),
        (make_scan(88, make_size(20)), C.PRELIMINARY_PARTIAL),
    ],
)
def test_propose_follow_up_resolves_preliminary_progression(later, expected):
    assert (
        assess_scans(make_scan(28, make_size(40)), make_scan(60, make_size(50)), later).category
        is expected
    )


def test_propose_confirmed_progression_is_backdated():
    proposal = assess_scans(
        make_scan(28, make_size(40)), make_scan(60, make_size(50)), make_scan(120, make_size(70))
    )
    assert "Progression is backdated to day 60." in proposal.reasoning


def test_propose_unresolved_pseudoprogression_persists_until_further_growth():
    course = (
        make_scan(28, make_size(40), ABSENT),
        *(make_scan(n, make_size(60), make_size(20)) for n in (60, 100)),
    )
    assert assess_scans(*course).category is C.PSEUDOPROGRESSION
    assert (
        assess_scans(*course, make_scan(200, make_size(60), make_size(20))).category
        is C.PSEUDOPROGRESSION
    )
    resolved = (*course, make_scan(200, make_size(45), ABSENT))
    assert assess_scans(*resolved).category is C.STABLE
    assert assess_scans(*resolved, make_scan(300, make_size(50), ABSENT)).category is C.PROGRESSION
    assert (
        assess_scans(*course, make_scan(200, make_size(75), make_size(20))).category
        is C.PROGRESSION
    )


@pytest.mark.parametrize(
    ("current", "days", "expected"),
    [
        (make_size(20), 28, C.PARTIAL),
        (make_size(20), 27, C.PRELIMINARY_PARTIAL),
        (ABSENT, 28, C.COMPLETE),
        (ABSENT, 27, C.PRELIMINARY_COMPLETE),
    ],
)
@pytest.mark.parametrize("criteria", [RANO_2, RANO_BM])
def test_propose_response_is_confirmed_after_four_weeks(criteria, current, days, expected):
    scans = make_scan(28, make_size(40)), make_scan(100, current), make_scan(100 + days, current)
    assert assess_scans(*scans, criteria=criteria).category is expected


def make_steroid_course(start, end=None, dose_mg=None):
    return Treatment(Therapy.STEROIDS, make_date(start), end and make_date(end), dose_mg=dose_mg)


@pytest.mark.parametrize("criteria", [RANO_2, RANO_BM])
@pytest.mark.parametrize(
    ("current", "courses", "expected"),
    [
        (make_size(20), [make_steroid_course(28)], C.PARTIAL),
        (make_size(20), [make_steroid_course(29)], C.STABLE),
        (make_size(20), [make_steroid_course(150)], C.STABLE),
        (make_size(20), [make_steroid_course(151)], C.PARTIAL),
        (make_size(20), [make_steroid_course(50, 99)], C.PARTIAL),
        (make_size(20), [make_steroid_course(50, 100)], C.PRELIMINARY_PARTIAL),
        (
            make_size(20),
            [make_steroid_course(1, None, 4), make_steroid_course(90, None, 4)],
            C.PARTIAL,
        ),
        (
            make_size(20),
            [make_steroid_course(1, None, 4), make_steroid_course(90, None, 4.5)],
            C.STABLE,
        ),
        (
            make_size(20),
            [make_steroid_course(1, 89, 4), make_steroid_course(90, None, 2)],
            C.PARTIAL,
        ),
        (make_size(20), [make_steroid_course(1, 89, 4), make_steroid_course(90)], C.STABLE),
        (ABSENT, [make_steroid_course(1)], C.PARTIAL),
        (ABSENT, [make_steroid_course(90)], C.STABLE),
        (ABSENT, [make_steroid_course(1, None, 4), make_steroid_course(60, None, 0)], C.COMPLETE),
        (ABSENT, [make_steroid_course(1, None, 4), make_steroid_course(60, 90, 2)], C.COMPLETE),
        (ABSENT, [], C.PRELIMINARY_COMPLETE),
        (make_size(40), [make_steroid_course(90, None, 16)], C.STABLE),
        (make_size(50), [make_steroid_course(90)], C.PROGRESSION),
    ],
)
def test_propose_steroids_above_baseline_bar_a_response(criteria, current, courses, expected):
    history = add_treatments(METASTASES if criteria is RANO_BM else GLIOMA, *courses)
    scans = make_scan(28, make_size(40)), make_scan(100, current), make_scan(150, current)
    assert assess_scans(*scans, criteria=criteria, history=history).category is expected


def test_propose_remaining_non_target_prevents_complete_response():
    scans = (
        make_scan(n, big, make_size(5, 5))
        for n, big in ((28, make_size(40)), (100, ABSENT), (150, ABSENT))
    )
    assert assess_scans(*scans).category is C.PARTIAL


@pytest.mark.parametrize(
    ("nadir", "current", "expected"),
    [
        (make_size(4, 4), make_size(5, 5), C.PARTIAL),
        (make_size(4, 4), make_size(9, 9), C.EQUIVOCAL),
        (make_size(9, 9), make_size(13.9, 13.9), C.EQUIVOCAL),
        (make_size(9, 9), make_size(14, 14), C.PROGRESSION),
        (ABSENT, make_size(10, 10), C.PROGRESSION),
        (ABSENT, make_size(9, 9), C.EQUIVOCAL),
    ],
)
def test_propose_non_measurable_nadir_gives_no_percentage(nadir, current, expected):
    proposal = assess_scans(
        make_scan(28, make_size(40)), make_scan(100, nadir), make_scan(200, current)
    )
    assert (proposal.category, proposal.from_nadir) == (expected, None)


def test_propose_without_measurable_disease_is_at_best_stable():
    proposal = assess_scans(make_scan(28, make_size(8, 8)), make_scan(200, ABSENT))
    assert (proposal.category, proposal.from_baseline) == (C.STABLE, None)
    assert (
        assess_scans(make_scan(28, make_size(8, 8)), make_scan(200, make_size(13, 13))).category
        is C.PROGRESSION
    )


@pytest.mark.parametrize(
    ("criteria", "new", "expected"),
    [
        (RANO_2, make_size(10, 10), C.PROGRESSION),
        (RANO_2, make_size(10, 9.9), C.STABLE),
        (RANO_BM, make_size(3, 3), C.PROGRESSION),
    ],
)
def test_propose_new_lesion_above_threshold_is_progression(criteria, new, expected):
    proposal = assess_scans(
        make_scan(28, make_size(40), ABSENT), make_scan(200, make_size(40), new), criteria=criteria
    )
    assert proposal.category is expected


@pytest.mark.parametrize("sign", ["non_target_worse", "clinical_decline"])
def test_propose_with_reader_sign_is_progression(sign):
    assert (
        assess_scans(
            make_scan(28, make_size(40)), make_scan(200, make_size(40), **{sign: True})
        ).category
        is C.PROGRESSION
    )


def test_propose_after_radiosurgery_qualifies_growth_but_not_new_lesion():
    history = add_treatments(METASTASES, Treatment(Therapy.RADIOSURGERY, make_date(30)))
    first = make_scan(28, make_size(20), ABSENT)
    grown = make_scan(200, make_size(30), ABSENT)
    spread = make_scan(200, make_size(30), make_size(4, 4))
    categories = [
        assess_scans(first, s, criteria=RANO_BM, history=history).category for s in (grown, spread)
    ]
    assert categories == [C.PROGRESSION_OR_RADIATION, C.PROGRESSION]


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (History(Tumour.GLIOMA), C.UNTIMED_PROGRESSION),
        (
            add_treatments(GLIOMA, Treatment(Therapy.RADIOTHERAPY, make_date(150))),
            C.UNTIMED_PROGRESSION,
        ),
        (History(Tumour.GLIOMA, never_given=(Therapy.RADIOTHERAPY,)), C.PROGRESSION),
    ],
)
def test_propose_without_radiotherapy_dates_gives_untimed_progression(history, expected):
    assert (
        assess_scans(
            make_scan(28, make_size(40)), make_scan(200, make_size(50)), history=history
        ).category
        is expected
    )


def test_propose_with_unsegmented_lesion_is_unknown():
    both, first_only = (make_size(40), make_size(30)), (make_size(40),)
    for before, current in ((both, first_only), (first_only, both)):
        proposal = assess_scans(make_scan(28, *before), make_scan(200, *current))
        assert proposal.category is C.UNKNOWN
        assert "Lesion b is neither outlined" in proposal.reasoning[-1]


def test_propose_excludes_unsegmented_visit_from_nadir():
    assert (
        assess_scans(
            make_scan(28, make_size(40)), make_scan(100), make_scan(200, make_size(41))
        ).category
        is C.STABLE
    )


def test_choose_targets_selects_largest_unless_overridden():
    baseline = make_scan(28, *map(make_size, (21, 22, 23, 24, 25)), make_size(9, 9))
    assert choose_targets(RANO_2, baseline, {}) == ("e", "d", "c")
    assert choose_targets(RANO_2, baseline, {"a": True, "e": False, "f": True}) == ("a", "d", "c")
    assert choose_targets(RANO_BM, baseline, {}) == tuple("edcba")


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        (History(), 0),
        (GLIOMA, 3),
        (History(treatments=(Treatment(Therapy.SURGERY, make_date(-70)),)), 1),
        (add_treatments(GLIOMA, Treatment(Therapy.CHEMOTHERAPY, make_date(35))), 3),
        (add_treatments(GLIOMA, Treatment(Therapy.BEVACIZUMAB, make_date(210))), 4),
        (add_treatments(METASTASES, Treatment(Therapy.RADIOSURGERY, make_date(10))), 2),
        (replace(GLIOMA, tumour=Tumour.SARCOMA), 1),
    ],
)
def test_proposed_baseline_follows_treatment_history(history, expected):
    assert propose_baseline([*map(make_date, (-75, -68, 5, 30, 200, 300))], history)[0] == expected


def test_per_cent_text_never_rounds_up_to_threshold():
    assert [*map(format_per_cent_change, (24.96, 25, -49.99, 0.01))] == [
        "+24.9%",
        "+25%",
        "−49.9%",
        "0%",
    ]


@pytest.mark.parametrize(
    ("criteria", "course", "expected"),
    [
        (RANO_2, {28: [0], 60: [12], 100: [12], 200: [41]}, C.PROGRESSION),
        (RANO_2, {28: [60, 0], 60: [60, 12], 100: [60, 12], 200: [60, 41]}, C.PROGRESSION),
        (RANO_2, {28: [70, 70, 70, 15], 200: [70, 70, 70, 55]}, C.PROGRESSION),
        (RANO_2, {28: [30, 30, 30, 15], 200: [30, 30, 30, 20]}, C.PROGRESSION),
        (RANO_2, {28: [30, 30, 30, 15], 200: [30, 30, 30, 19.9]}, C.EQUIVOCAL),
        (RANO_2, {28: [30, 30, 30, 15], 200: [30, 30, 30, 16.7]}, C.STABLE),
        (RANO_2, {28: [30, 30, 30, 30], 200: [33, 33, 34, 34.9]}, C.PROGRESSION),
        (RANO_2, {28: [40, 0], 200: [20, 6]}, C.STABLE),
        (RANO_BM, {28: [30, 6], 200: [15, 30]}, C.PROGRESSION),
        (RANO_BM, {28: [30, 6], 200: [15, 11]}, C.PROGRESSION),
        (RANO_BM, {28: [30, 6], 200: [15, 10.9]}, C.EQUIVOCAL),
        (RANO_BM, {28: [30, 6], 200: [15, 9]}, C.EQUIVOCAL),
        (RANO_BM, {28: [30, 6], 200: [15, 8.9]}, C.PRELIMINARY_PARTIAL),
        (RANO_BM, {28: [30, 3, 3, 3], 200: [15, 8, 8, 8]}, C.EQUIVOCAL),
        (RANO_BM, {28: [12, 3, 3, 3], 200: [8, 8, 8, 8]}, C.EQUIVOCAL),
        (RANO_BM, {28: [30, 5, 5], 200: [15, 7.5, 7.5]}, C.EQUIVOCAL),
        (RANO_BM, {28: [30, 5, 5], 200: [15, 7.5, 7.4]}, C.PRELIMINARY_PARTIAL),
    ],
)
def test_propose_growth_of_any_lesion_determines_the_category(criteria, course, expected):
    scans = [
        make_scan(n, *(make_square(mm) if mm else ABSENT for mm in sides))
        for n, sides in course.items()
    ]
    assert assess_scans(*scans, criteria=criteria).category is expected


def test_propose_elongation_from_a_non_measurable_nadir_is_progression():
    scans = (
        make_scan(28, make_size(20, 15)),
        make_scan(100, make_size(12, 9)),
        make_scan(200, make_size(45, 13)),
    )
    assert assess_scans(*scans).category is C.PROGRESSION


@pytest.mark.parametrize(
    ("answer", "expected"), [("non_target_worse", C.PROGRESSION), ("growth_equivocal", C.STABLE)]
)
def test_propose_answer_about_equivocal_growth_never_gives_a_response(answer, expected):
    scans = (
        make_scan(28, make_square(30), make_square(3)),
        make_scan(200, make_square(15), make_square(8), **{answer: True}),
    )
    proposal = assess_scans(*scans, criteria=RANO_BM)
    assert (proposal.category, proposal.has_equivocal_growth) == (expected, True)


@pytest.mark.parametrize(
    ("criteria", "history", "earlier", "current"),
    [
        (RANO_2, GLIOMA, [], make_size(40)),
        (RANO_2, GLIOMA, [make_scan(60, make_size(50))], make_size(50)),
        (RANO_2, GLIOMA, [], None),
        (RANO_2, GLIOMA, [], mark_truncated(make_size(10))),
        (RANO_2, History(Tumour.GLIOMA), [], make_size(40)),
        (
            RANO_BM,
            add_treatments(METASTASES, Treatment(Therapy.RADIOSURGERY, make_date(30))),
            [],
            make_size(60),
        ),
    ],
)
def test_propose_clinical_decline_is_unqualified_progression(criteria, history, earlier, current):
    scans = make_scan(28, make_size(40)), *earlier, make_scan(70, current, clinical_decline=True)
    assert assess_scans(*scans, criteria=criteria, history=history).category is C.PROGRESSION


@pytest.mark.parametrize(
    ("core_ml", "enhancing_ml", "expected"),
    [(40, 5, C.STABLE), (20, 7, C.PROGRESSION), (20, None, C.NOT_EVALUABLE)],
)
def test_propose_by_volume_ignores_necrosis(core_ml, enhancing_ml, expected):
    before = replace(make_size(40), volume_ml=20)
    current = replace(before, volume_ml=core_ml, enhancing_ml=enhancing_ml)
    assert (
        assess_scans(
            make_scan(28, before), make_scan(200, current), criteria=RANO_2_VOLUME
        ).category
        is expected
    )


def test_propose_non_enhancing_glioma_confirms_minor_response_unless_it_enhances():
    scans = make_scan(28, make_flair_size(40)), make_scan(100, make_flair_size(30))
    for signs, expected in (({}, C.MINOR), ({"new_enhancement": True}, C.PROGRESSION)):
        latest = make_scan(128, make_flair_size(30), **signs)
        assert assess_scans(*scans, latest, criteria=RANO_2_NON_ENHANCING).category is expected


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([make_size(40), mark_truncated(make_size(15))], C.NOT_EVALUABLE),
        ([make_size(40), mark_truncated(ABSENT)], C.NOT_EVALUABLE),
        ([make_size(40), mark_truncated(make_size(49.9))], C.NOT_EVALUABLE),
        ([make_size(40), mark_truncated(make_size(50))], C.PROGRESSION),
        ([make_size(40), mark_truncated(make_size(15)), make_size(40)], C.STABLE),
        ([make_size(40), mark_truncated(make_size(15)), make_size(15)], C.PRELIMINARY_PARTIAL),
        ([mark_truncated(make_size(20)), make_size(40)], C.NOT_EVALUABLE),
        ([mark_truncated(ABSENT), make_size(40)], C.NOT_EVALUABLE),
        ([mark_truncated(make_size(20)), make_size(40), make_size(50)], C.PROGRESSION),
    ],
)
def test_propose_truncated_lesion_is_no_response_or_nadir_but_its_growth_counts(sizes, expected):
    scans = [make_scan(100 * index, lesion) for index, lesion in enumerate(sizes, 1)]
    assert assess_scans(*scans).category is expected


def test_propose_non_target_without_outline_bars_a_response_but_not_progression():
    baseline = make_scan(28, make_size(40), make_square(6))
    assert assess_scans(baseline, make_scan(200, make_size(15))).category is C.UNKNOWN
    assert assess_scans(baseline, make_scan(200, make_size(50))).category is C.PROGRESSION


@pytest.mark.parametrize(
    ("surgery_day", "history", "expected"),
    [
        (-134, GLIOMA, C.PRELIMINARY_PROGRESSION),  # 84 days before the study
        (-135, GLIOMA, C.PROGRESSION),
        (-70, History(Tumour.GLIOMA, never_given=(Therapy.RADIOTHERAPY,)), C.PROGRESSION),
    ],
)
def test_propose_growth_between_surgery_and_radiotherapy_is_preliminary(
    surgery_day, history, expected
):
    surgery = Treatment(Therapy.SURGERY, make_date(surgery_day))
    history = replace(history, treatments=(*history.treatments, surgery))
    scans = make_scan(surgery_day + 1, make_size(20)), make_scan(-50, make_size(40))
    assert assess_scans(*scans, history=history).category is expected
