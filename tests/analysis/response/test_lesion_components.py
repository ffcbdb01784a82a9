import numpy as np
import pytest

from radiogui.analysis.response.lesion_components import match_lesion, separate_lesions
from radiogui.core.errors import RoiError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from tests.geometry import make_ball_mask

GRID = Grid.from_spacing((80, 60, 40))


def test_separate_lesions_merges_fragment_with_adjacent_lesion():
    large = make_ball_mask(GRID, (20, 30, 20), 12)
    small = make_ball_mask(GRID, (65, 30, 20), 2)
    fragment = make_ball_mask(GRID, (36, 30, 20), 1)
    actual = separate_lesions(Mask(large.data | small.data | fragment.data, large.grid))
    assert [mask.voxel_count for mask in actual] == [
        large.voxel_count + fragment.voxel_count,
        small.voxel_count,
    ]


def test_separate_lesions_with_too_many_components_raises():
    data = np.zeros((30, 30, 30), bool)
    data[::2, ::2, ::2] = True
    with pytest.raises(RoiError, match="3375 separate pieces"):
        separate_lesions(Mask(data, Grid.from_spacing(data.shape)))


def test_lesion_matching_uses_position():
    known = {"a": make_ball_mask(GRID, (20, 30, 20), 8), "b": make_ball_mask(GRID, (40, 30, 20), 4)}
    assert match_lesion(make_ball_mask(GRID, (38, 30, 20), 7), known) == "b"
    assert match_lesion(make_ball_mask(GRID, (22, 30, 20), 2), known) == "a"
    assert match_lesion(make_ball_mask(GRID, (65, 30, 20), 5), known) is None
