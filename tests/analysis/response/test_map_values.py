import numpy as np
import pytest

from radiogui.analysis.response.map_values import compute_hot_spot, compute_roi_median
from radiogui.core.grid import Grid
from radiogui.core.volume import Volume
from tests.geometry import make_ball_mask

GRID = Grid.from_spacing((80, 60, 40))


def test_hot_spot_finds_nodule_and_ignores_spike_and_outside_vessel():
    lesion = make_ball_mask(GRID, (30, 30, 20), 14)
    values = np.where(lesion.data, 2, 50).astype(np.float32)
    values[make_ball_mask(GRID, (24, 30, 20), 4).data] = 6
    values[38, 30, 20] = 100
    rcbv = Volume(values, lesion.grid)
    assert (compute_roi_median(rcbv, lesion), compute_hot_spot(rcbv, lesion)) == (
        2,
        pytest.approx(6),
    )
    assert compute_roi_median(rcbv.crop(np.s_[0:80, 0:60, 0:20]), lesion) is None
