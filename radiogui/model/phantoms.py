"""Write synthetic patients and cohorts to a directory, leaving no partial output."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from radiogui.core.errors import InputError, StorageError
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.atomic_write import make_directory
from radiogui.io.nifti.image_file import write_volume
from radiogui.phantom import cohorts
from radiogui.phantom.patients import build_demo_patient, build_sarcoma_patient
from radiogui.phantom.phantom import PhantomTruth

PHANTOM_FACTORIES = {"brain": build_demo_patient, "sarcoma": build_sarcoma_patient}
COHORT_QUESTIONS = cohorts.COHORT_QUESTIONS
DEFAULT_OVERLAP = cohorts.DEFAULT_OVERLAP


def write_patient(
    name: str, output_directory: Path, coarse: bool = False, progress: Progress = ignore_progress
) -> PhantomTruth:
    """Write the images to ``dicom`` and the true ROIs to ``masks`` (``core_1.nii.gz`` etc.)."""
    with _stage_directory(output_directory) as staging_directory:
        truth = PHANTOM_FACTORIES[name](coarse).write_dicom(staging_directory / "dicom", progress)
        mask_directory = make_directory(staging_directory / "masks")
        for number, visit in enumerate(truth.visits, 1):
            for kind, mask in visit.rois.items():
                write_volume(mask, mask_directory / f"{kind}_{number}.nii.gz", synthetic=True)
    return truth


def write_cohort(
    question: str,
    output_directory: Path,
    patient_count: int,
    overlap: float = DEFAULT_OVERLAP,
    seed: int = 0,
    coarse: bool = False,
    progress: Progress = ignore_progress,
) -> Path:
    """Write a synthetic cohort, and return the path of its cohort table."""
    members = cohorts.generate_cohort(question, patient_count, overlap, seed, coarse)
    with _stage_directory(output_directory) as staging_directory:
        return output_directory / cohorts.write_cohort(members, staging_directory, progress).name


@contextmanager
def _stage_directory(output_directory: Path) -> Iterator[Path]:
    """Yield a staging directory whose contents move to ``output_directory`` on success.

    Raises ``InputError`` unless ``output_directory`` is new or empty.
    """
    try:
        if output_directory.exists() and (
            output_directory.is_file() or any(output_directory.iterdir())
        ):
            raise InputError(
                f"{output_directory} is in use already: name a new or empty directory."
            )
        staging_directory = Path(
            tempfile.mkdtemp(prefix=".unfinished-", dir=make_directory(output_directory))
        )
        try:
            yield staging_directory
            for path in list(staging_directory.iterdir()):
                path.rename(output_directory / path.name)
        finally:
            shutil.rmtree(staging_directory)
    except OSError as error:
        raise StorageError(f"Cannot write in {output_directory}: {error.strerror}.") from error
