"""Write tiny NIfTI patients: noise images with a block mask that widens per patient."""

import csv

import numpy as np

from radiogui.core.grid import Grid
from radiogui.core.volume import Mask, Volume
from radiogui.io.nifti.image_file import write_volume
from tests.io.dicom.samples import make_slices, save_datasets

GRID = Grid.from_spacing((40, 30, 12), (1, 1, 2))


def write_image(directory, seed, synthetic=False):
    noise = np.random.default_rng(seed).normal(500, 50, GRID.shape).astype(np.float32)
    write_volume(Volume(noise, GRID), directory / "t1c.nii.gz", synthetic)


def write_core(file, width):
    block = np.zeros(GRID.shape, bool)
    block[2 : 2 + width, 10:20, 3:9] = True
    write_volume(Mask(block, GRID), file)


def write_patients(directory, count):
    """Return the cohort table's rows. Patient n's core is (10 + n) x 10 mm per slice."""
    rows = []
    for n in range(count):
        (directory / f"p{n}").mkdir()
        write_image(directory / f"p{n}", n)
        write_core(directory / f"core{n}.nii.gz", 10 + n)
        label = ("gbm", "met")[n % 2]
        rows.append(
            {"patient": f"P{n}", "path": f"p{n}", "label": label, "core": f"core{n}.nii.gz"}
        )
    return rows


def write_table(directory, rows):
    with (directory / "cohort.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return directory / "cohort.csv"


def write_dicom_patient(directory, patient_id):
    """Write a T1c series to `directory / patient_id`, and return the path of a mask that fits."""
    pixels = np.random.default_rng(list(patient_id.encode())).integers(400, 600, GRID.shape)
    tags = {"PatientID": patient_id, "SeriesDescription": "T1 +C"}
    origin = GRID.affine[:3, 3]
    save_datasets(
        make_slices(pixels, spacing=(1, 1), step=2, origin=origin, **tags), directory / patient_id
    )
    write_core(directory / "core.nii.gz", 10)
    return directory / "core.nii.gz"
