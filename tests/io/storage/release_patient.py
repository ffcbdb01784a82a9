"""Rebuild the images of the synthetic patients whose saved work is in `tests/fixtures`.

The fixtures hold UIDs and digests of these files, so no value here may change.
"""

import nibabel
import numpy as np

from tests.io.dicom.samples import make_slices, save_datasets

SHAPE = (40, 40, 16)
DATES = ("20250106", "20250707")
# Series description: signal of the background tissue and of the lesion.
SIGNALS = {"T1 post gd": (400, 900), "T2": (500, 800), "FLAIR": (450, 700), "ADC": (800, 1400)}


def make_ellipsoid(radius_mm):
    i, j, k = np.indices(SHAPE)
    return 4 * (i - 20) ** 2 + 4 * (j - 20) ** 2 + 9 * (k - 8) ** 2 <= radius_mm**2


def make_image(description, visit_index):
    background, lesion = SIGNALS[description]
    i, j, k = np.indices(SHAPE)
    texture = (7 * i * j + 13 * k + visit_index) % 41
    return np.where(make_ellipsoid(12 + 2 * visit_index), lesion, background) + texture


def write_dicom_patient(directory, visit_indices=(0, 1), **attributes):
    for visit_index in visit_indices:
        study_uid = f"2.25.{visit_index + 1}"
        for number, description in enumerate(SIGNALS, 1):
            headers = {
                "StudyInstanceUID": study_uid,
                "StudyDate": DATES[visit_index],
                # Both visits reuse the FLAIR's UID, as some anonymisers do.
                "SeriesInstanceUID": "2.25.9" if number == 3 else f"{study_uid}.{number}",
                "SeriesNumber": number,
                "SeriesDescription": description,
            }
            image = make_image(description, visit_index)
            datasets = make_slices(image, spacing=(2, 2), **headers | attributes)
            for index, dataset in enumerate(datasets):
                dataset.SOPInstanceUID = f"{study_uid}.{number}.{index}"
            save_datasets(datasets, directory / study_uid)
    return directory


def write_nifti_visit(directory, visit_index):
    directory.mkdir(parents=True, exist_ok=True)
    for name, description in (("t1c", "T1 post gd"), ("t2", "T2"), ("flair", "FLAIR")):
        image = make_image(description, visit_index).astype("<i2")
        nibabel.save(nibabel.Nifti1Image(image, np.diag([2, 2, 3, 1])), directory / f"{name}.nii")
    return directory
