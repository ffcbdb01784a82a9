import datetime as dt
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.analysis.response.lesion_components import partition_roi, require_consecutive_slices
from radiogui.core.case import Case, Lesion, LesionVisit, SeriesPair
from radiogui.core.errors import RegistrationError, RoiError
from radiogui.core.grid import Grid
from radiogui.core.history import History, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.records import Alignment, Patient, Role, Series, Visit
from radiogui.core.volume import Mask
from radiogui.model.case.headless_input import LesionContext, split_masks
from radiogui.model.case.lesion_matching import match_lesions
from radiogui.model.case.lesion_split import split_lesions
from radiogui.model.case.loader import CaseLoader
from tests.geometry import make_ball_mask, make_rigid_transform

GRID = Grid.from_spacing((70, 24, 24), 2, (-70, -24, -24))
SHIFT_MM = 30  # of the head along x, from the first visit to the second
VISITS = tuple(
    Visit(uid, dt.date(2026, month, 1), "", (Series(uid, 1, "", Role.T2, None, GRID),))
    for uid, month in (("first", 1), ("second", 4))
)
FIRST, SECOND = VISITS
CORE, WHOLE, ENHANCING = RoiKind.CORE, RoiKind.WHOLE, RoiKind.ENHANCING


def make_balls(*balls):
    """Return the union of balls, each given as (x_mm, radius_mm)."""
    return Mask(np.any([make_ball_mask(GRID, (x, 0, 0), r).data for x, r in balls], axis=0), GRID)


def make_loader(*rois, failure="", absent=()):
    """Return a loader with lesions "a" and "b"; ``rois`` are (lesion, visit, kind, mask)."""
    alignment = Alignment.from_matrix(make_rigid_transform(shift_mm=(SHIFT_MM, 0, 0)), failure)
    case = Case(
        Patient("key", "", "", VISITS),
        alignments={SeriesPair("first", "second"): alignment},
        lesions={"a": Lesion("A", 1)} | {roi[0]: Lesion("B", 2) for roi in rois if roi[0] == "b"},
        absent={LesionVisit(lesion, "second"): True for lesion in absent},
    )
    for roi in rois:
        case = case.with_roi(*roi)
    return CaseLoader(case)


def get_counts(loader, visit, kind=CORE):
    rois = (loader.load_roi(lesion, visit, kind) for lesion in loader.case.lesion_ids)
    return [roi.voxel_count if roi else 0 for roi in rois]


def count_voxels(radius_mm):
    return make_balls((0, radius_mm)).voxel_count


def test_split_lesions_gives_each_core_its_own_whole_and_enhancing_roi():
    # The oedema of the large lesion reaches nearer to the small core than to its own.
    loader = split_lesions(
        make_loader(
            ("a", FIRST, CORE, make_balls((-20, 6), (12, 4))),
            ("a", FIRST, WHOLE, make_balls((-20, 22), (12, 6))),
            ("a", FIRST, ENHANCING, make_balls((-20, 4), (12, 2))),
        )
    )
    for kind, radii_mm in ((CORE, (6, 4)), (WHOLE, (22, 6)), (ENHANCING, (4, 2))):
        assert get_counts(loader, FIRST, kind) == list(map(count_voxels, radii_mm))
    assert split_lesions(loader) is loader


def test_split_lesions_splits_a_non_enhancing_glioma_on_its_whole_roi():
    loader = make_loader(
        ("a", FIRST, WHOLE, make_balls((-30, 20), (40, 10))),
        ("a", FIRST, CORE, make_balls((-40, 4), (-20, 4), (40, 2))),
    )
    loader = split_lesions(CaseLoader(replace(loader.case, history=History(non_enhancing=True))))
    assert get_counts(loader, FIRST, WHOLE) == [count_voxels(20), count_voxels(10)]
    assert get_counts(loader, FIRST) == [2 * count_voxels(4), count_voxels(2)]


def test_split_lesions_partitions_a_whole_roi_that_was_imported_after_the_cores():
    loader = make_loader(
        ("a", FIRST, CORE, make_balls((-40, 6))),
        ("b", FIRST, CORE, make_balls((40, 6))),
        ("a", FIRST, WHOLE, make_balls((-40, 10), (40, 14))),
    )
    assert get_counts(split_lesions(loader), FIRST, WHOLE) == [count_voxels(10), count_voxels(14)]


@pytest.mark.parametrize(("known", "joined", "shift_mm"), [(*VISITS, 30), (*VISITS[::-1], -30)])
def test_split_lesions_pairs_components_by_registered_position(known, joined, shift_mm):
    loader = make_loader(
        ("a", known, CORE, make_balls((-16, 4))),
        ("b", known, CORE, make_balls((16, 4))),
        ("a", joined, CORE, make_balls((shift_mm - 16, 6), (shift_mm + 16, 10))),
    )
    assert get_counts(split_lesions(loader), joined) == [count_voxels(6), count_voxels(10)]


def test_split_masks_with_tracking_marks_a_vanished_lesion_absent_and_selects_the_new_one():
    rois = ("a", FIRST, CORE, make_balls((-50, 6))), ("a", SECOND, CORE, make_balls((50, 8)))
    opened = split_masks(LesionContext(make_loader(*rois), "a", SECOND), track=True)
    assert get_counts(opened.loader, SECOND) == [0, count_voxels(8)]
    assert set(opened.loader.case.absent) == {("a", "second"), (opened.lesion, "first")}
    with pytest.raises(RegistrationError, match="cannot be paired"):
        split_masks(LesionContext(make_loader(*rois, failure="No match."), "a", SECOND), track=True)


@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(3, 20)), min_size=1, max_size=4))
def test_partition_roi_assigns_every_voxel_exactly_once(balls):
    roi, cores = make_balls(*balls), [make_balls((-30, 4)), make_balls((10, 8))]
    points = np.vstack([part.points for part in partition_roi(roi, cores)])
    assert sorted(map(tuple, points.round(3))) == sorted(map(tuple, roi.points.round(3)))


def test_partition_roi_divides_shared_oedema_of_equal_cores_at_the_midplane():
    cores = [make_balls((-11, 5)), make_balls((13, 5))]
    left, right = partition_roi(make_balls((-11, 18), (13, 18)), cores)
    assert (left.points[:, 0].max(), right.points[:, 0].min()) == (0, 2)


def assign_seed(loader, x_mm, selected="a", extend=False):
    match = match_lesions(loader, SECOND, CORE, make_balls((x_mm, 4)))
    lesion = match.assign_lesion(loader.case, selected, extend)[1]
    return lesion if lesion in loader.case.lesions else "new"


PRIORS = ("a", FIRST, CORE, make_balls((-60, 6))), ("b", FIRST, CORE, make_balls((-20, 6)))


@pytest.mark.parametrize(("x_mm", "expected"), [(-30, "a"), (10, "b"), (50, "new"), (-60, "new")])
def test_assign_lesion_follows_the_registered_position(x_mm, expected):
    assert assign_seed(make_loader(*PRIORS), x_mm) == expected


@pytest.mark.parametrize("selected", ["a", "b"])
def test_assign_lesion_refuses_a_seed_on_a_lesion_ticked_absent(selected):
    with pytest.raises(RoiError, match="A lies here and is ticked Not there"):
        assign_seed(make_loader(*PRIORS, absent="a"), -30, selected)


@pytest.mark.parametrize(("absent", "expected"), [("", "a"), ("a", "new")])
def test_assign_lesion_without_registration_keeps_the_selected_one_unless_absent(absent, expected):
    assert assign_seed(make_loader(*PRIORS, failure="No match.", absent=absent), 50) == expected


@pytest.mark.parametrize(("extend", "expected"), [(True, "a"), (False, "new")])
def test_assign_lesion_extends_an_adjacent_core_but_never_replaces_it(extend, expected):
    loader = make_loader(("a", SECOND, CORE, make_balls((0, 6))))
    assert assign_seed(loader, 20, extend=extend) == expected


@pytest.mark.parametrize(("x_mm", "expected"), [(24, [0, 1]), (-20, [1, 0]), (0, [0, 0, 1])])
def test_split_lesions_gives_the_cavity_to_the_lesion_that_it_adjoins(x_mm, expected):
    loader = make_loader(
        ("a", FIRST, CORE, make_balls((-36, 10), (38, 8))),
        ("a", FIRST, RoiKind.CAVITY, make_balls((x_mm, 6))),
    )
    counts = get_counts(split_lesions(loader), FIRST, RoiKind.CAVITY)
    assert counts == [share * count_voxels(6) for share in expected]


def test_split_lesions_subtracts_a_shared_cavity_from_both_and_counts_it_once():
    cores, cavity = make_balls((-14, 10), (14, 8)), make_balls((0, 10))
    loader = split_lesions(
        make_loader(("a", FIRST, CORE, cores), ("a", FIRST, RoiKind.CAVITY, cavity))
    )
    regions = [loader.load_regions(lesion, FIRST) for lesion in loader.case.lesion_ids]
    assert sum(r[CORE].voxel_count for r in regions) == np.sum(cores.data & ~cavity.data)
    assert sum(r[RoiKind.CAVITY].voxel_count for r in regions) == cavity.voxel_count


@pytest.mark.parametrize(
    ("first_mm", "second_mm", "expected_count"), [(0, 1, 1), (1, 1, 1), (1, 6, 2), (6, 1, 2)]
)
def test_split_masks_keeps_a_stray_voxel_only_where_a_visit_has_a_lesion(
    first_mm, second_mm, expected_count
):
    first = make_balls((-50, 8), *[(10, first_mm)] * bool(first_mm))
    rois = ("a", FIRST, CORE, first), ("a", SECOND, CORE, make_balls((-20, 8), (40, second_mm)))
    context = split_masks(LesionContext(make_loader(*rois), "a", SECOND), track=True)
    case = context.loader.case
    assert (len(case.lesions), len(case.rois)) == (expected_count, 2 * expected_count)
    assert not case.absent and bool(context.notes) == (expected_count == 1)


@pytest.mark.parametrize("step", [2, 3])
def test_lesion_on_spaced_slices_stays_one_lesion_and_needs_interpolation(step):
    sparse = make_balls((-30, 14), (30, 10))
    sparse.data[:, :, np.arange(24) % step > 0] = False
    loader = split_lesions(make_loader(("a", FIRST, CORE, sparse)))
    assert get_counts(loader, FIRST) == [sparse.data[:35].sum(), sparse.data[35:].sum()]
    with pytest.raises(RoiError, match=r"A is drawn on slices with gaps.*Interpolate"):
        require_consecutive_slices(loader.load_roi("a", FIRST, CORE), "A")
    require_consecutive_slices(make_balls((-30, 14), (30, 10)), "A")


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"c": -30}, [-30, None]),  # another ID for the first lesion
        ({"a": 50}, [None, None, 50]),  # the first lesion's ID for a new one
        ({"a": 10, "b": -30}, [-30, 10]),  # swapped
        ({"a": -20, "b": 10}, [-20, 10]),  # displaced, but right
    ],
)
def test_split_lesions_pairs_separately_segmented_visits_by_position(later, expected):
    case = make_loader(*PRIORS).case
    for lesion, x_mm in later.items():
        case = case.with_entry("lesions", lesion, case.lesions.get(lesion, Lesion("Lesion 3", 3)))
        case = case.with_roi(lesion, SECOND, CORE, make_balls((x_mm, 4)))
    loader = split_lesions(CaseLoader(replace(case, history=History(Tumour.METASTASIS))))
    masks = [loader.load_roi(lesion, SECOND, CORE) for lesion in loader.case.lesion_ids]
    assert [mask and round(mask.centroid[0]) for mask in masks] == expected
    assert split_lesions(loader) is loader
