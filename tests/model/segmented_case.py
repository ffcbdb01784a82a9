"""Add ROIs of known size to a DICOM study, and export it."""

import numpy as np

from radiogui.core.method_input import RoiKind
from radiogui.core.volume import Mask
from radiogui.io.catalogue import open_path
from radiogui.model.case.headless_input import create_loader
from radiogui.model.export.dicom_objects import export_dicom

PDF = b"%PDF-1.4\nof an odd length\n%%EOF"


def load_segmented_case(path, name="Lesion 1"):
    """Add a 9 x 5 x 2 core, and a whole ROI with a second component past an empty slice."""
    (patient,) = open_path(path).patients
    loader, _ = create_loader(patient)
    case, lesion = loader.case.with_new_lesion(name)
    visit = patient.visits[0]
    grid = case.find_reference_series(visit).grid
    core = np.zeros(grid.shape, bool)
    core[3:12, 4:9, 0:2] = True
    whole = core.copy()
    whole[1:4, 2:11, 3] = True
    for kind, data in ((RoiKind.CORE, core), (RoiKind.WHOLE, whole)):
        case = case.with_roi(lesion, visit, kind, Mask(data, grid))
    return loader.with_case(case), visit, [Mask(core, grid), Mask(whole, grid)]


def export_objects(loader, visit, directory):
    (directory / "report.pdf").write_bytes(PDF)
    return export_dicom(loader, visit, directory / "out", directory / "report.pdf")
