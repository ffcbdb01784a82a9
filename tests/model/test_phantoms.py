import pytest

from radiogui.core.errors import Cancelled
from radiogui.model.phantoms import write_cohort
from tests.cancellation import make_cancelling_progress


def test_write_cohort_when_cancelled_leaves_no_files(tmp_path):
    with pytest.raises(Cancelled):
        write_cohort("gbm-met", tmp_path, 2, coarse=True, progress=make_cancelling_progress(0.5))
    assert not any(tmp_path.iterdir())
