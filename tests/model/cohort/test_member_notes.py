"""Test that training names what it doubts or leaves out of a member's input."""

import numpy as np

from radiogui.core.volume import Mask
from radiogui.io.nifti.image_file import write_volume
from radiogui.model.cohort.extraction import extract_cohort
from tests.io.dicom.samples import make_slices, save_datasets
from tests.model.small_cohort import GRID, write_patients, write_table


def test_extract_cohort_notes_role_doubts_and_smaller_lesions_also_when_cached(tmp_path):
    rows = write_patients(tmp_path, 3)
    blocks = np.zeros(GRID.shape, bool)
    blocks[2:14, 10:20, 3:9] = blocks[28:36, 10:20, 3:9] = True
    write_volume(Mask(blocks, GRID), tmp_path / rows[0]["core"])
    pixels = np.random.default_rng(0).integers(400, 600, GRID.shape)
    tags = {"PatientID": "P1", "SeriesDescription": "T1", "ContrastBolusAgent": "ANONYMIZED"}
    slices = make_slices(pixels, spacing=(1, 1), step=2, origin=GRID.affine[:3, 3], **tags)
    rows[1]["path"] = save_datasets(slices, tmp_path / "dicom").name
    for _ in range(2):
        first, second = extract_cohort(write_table(tmp_path, rows), "shape", "gbm-met").notes
        assert first.startswith("P0") and "2 separate lesions; only the largest" in first
        assert second.startswith("P1") and "names no known agent" in second
