"""Arrange the public data sets named in docs/validation.md in BraTS layout, a directory per case.

python -m training.arrange_public_data gliomas nnUNet_BraTS2023_demo/nnUNet_validation gliomas
python -m training.arrange_public_data heads open_ms_data/longitudinal heads
python -m training.arrange_public_data low-grade kaggle_3m low-grade
"""

import argparse
from pathlib import Path

import numpy as np
import SimpleITK
from PIL import Image
from scipy import ndimage

_BRATS_BY_NNUNET_LABEL = {1: 2, 2: 1, 3: 4}  # nnU-Net numbers oedema 1 and necrosis 2
_ADULT_HEAD_LENGTH_MM = 195.0
_ADULT_HEAD_COVERAGE_MM = 150.0


def arrange_gliomas(source: Path, output_directory: Path) -> None:
    """Link each complete case of an nnU-Net input directory, and convert its predicted labels."""
    for labels in sorted((source / "predictions_postprocessed").glob("*.nii.gz")):
        name = labels.name.removesuffix(".nii.gz")
        images = sorted((source / "input_images").glob(f"{name}_*.nii.gz"))
        if len(images) == 4:
            (output_directory / name).mkdir(parents=True)
            for stem, path in zip(("t1", "t1c", "t2", "flair"), images, strict=True):
                (output_directory / name / f"{stem}.nii.gz").symlink_to(path.resolve())
            converted = SimpleITK.ChangeLabel(SimpleITK.ReadImage(labels), _BRATS_BY_NNUNET_LABEL)
            SimpleITK.WriteImage(converted, output_directory / name / "seg.nii.gz")


def arrange_heads(source: Path, output_directory: Path) -> None:
    """Resample each study with a T1 and a FLAIR to 1 mm, in the patient's common frame."""
    for t1_path in sorted(source.glob("raw/*/study?_T1W.nii.gz")):
        patient, study = t1_path.parent, t1_path.name.split("_")[0]
        if not (patient / f"{study}_FLAIR.nii.gz").exists():
            continue
        brain = SimpleITK.ReadImage(source / "coregistered" / patient.name / "brainmask.nii.gz")
        centre = brain.TransformContinuousIndexToPhysicalPoint([n / 2 for n in brain.GetSize()])
        grid = SimpleITK.Image([256] * 3, SimpleITK.sitkFloat32)
        grid.SetOrigin([coordinate - 128 for coordinate in centre])
        to_flair = SimpleITK.ReadTransform(patient / f"{study}_FLAIR_to_common_space.txt")
        case_directory = output_directory / f"{patient.name}-00{study[-1]}"
        case_directory.mkdir(parents=True)
        # These heads had no contrast agent, so the T1 also serves as the T1c.
        for stem, sequence in {"t1": "T1W", "t1c": "T1W", "t2": "T2W", "flair": "FLAIR"}.items():
            if not (path := patient / f"{study}_{sequence}.nii.gz").exists():
                continue
            transforms = [to_flair]
            if sequence != "FLAIR":
                name = f"{study}_{sequence}_intrastudy_to_FLAIR.txt"
                transforms.insert(0, SimpleITK.ReadTransform(patient / name))
            image = SimpleITK.ReadImage(path, SimpleITK.sitkFloat32)
            transform = SimpleITK.CompositeTransform(transforms)
            image = SimpleITK.Resample(image, grid, transform, SimpleITK.sitkBSpline)
            image = SimpleITK.Cast(image, SimpleITK.sitkInt32)
            SimpleITK.WriteImage(image, case_directory / f"{stem}.nii.gz")
            if sequence == "FLAIR":
                mask = SimpleITK.GetImageFromArray(
                    _extract_brain(SimpleITK.GetArrayFromImage(image))
                )
                mask.CopyInformation(image)
                SimpleITK.WriteImage(mask, case_directory / "brain.nii.gz")


def _extract_brain(flair: np.ndarray) -> np.ndarray:
    """Segment the brain on a 1 mm FLAIR by morphology. Several published masks do not fit."""

    def dilate(region: np.ndarray, radius_mm: float) -> np.ndarray:
        mask = SimpleITK.GetImageFromArray(region.astype(np.uint8))
        distance = SimpleITK.SignedMaurerDistanceMap(mask, squaredDistance=False)
        return SimpleITK.GetArrayFromImage(distance) <= radius_mm

    tissue = ndimage.gaussian_filter(flair, 0.7) > 0.66 * np.median(flair[98:158, 88:168, 88:168])
    components, _ = ndimage.label(~dilate(~tissue, 4))
    interior = components == 1 + np.bincount(components.ravel())[1:].argmax()
    brain = ndimage.binary_dilation(interior, iterations=10, mask=tissue & dilate(interior, 7))
    return ndimage.binary_fill_holes(~dilate(~dilate(brain, 9), 7.5)).astype(np.uint8)


def arrange_low_grade(source: Path, output_directory: Path) -> None:
    """Stack the TIFF slices of each patient, with a voxel size estimated from the head's size."""
    for patient in sorted(source.glob("TCGA_*")):
        paths = [
            patient / f"{patient.name}_{n + 1}"
            for n in range(len(list(patient.glob("*_mask.tif"))))
        ]
        t1, flair, t1c = np.moveaxis([np.array(Image.open(f"{path}.tif")) for path in paths], 3, 0)
        whole = np.array([np.array(Image.open(f"{path}_mask.tif")) for path in paths]) > 0
        head = ndimage.binary_opening(flair[len(flair) // 2] > 15, iterations=1)
        pixel_mm = _ADULT_HEAD_LENGTH_MM / np.ptp(np.flatnonzero(head.any(axis=1)))
        # The data set substitutes the FLAIR for a missing sequence.
        arrays = {"flair": flair, "seg": 2 * whole.astype(np.uint8)}
        arrays |= {k: v for k, v in {"t1": t1, "t1c": t1c}.items() if not np.array_equal(v, flair)}
        (output_directory / patient.name).mkdir(parents=True)
        for stem, array in arrays.items():
            image = SimpleITK.GetImageFromArray(array)
            image.SetSpacing([pixel_mm, pixel_mm, _ADULT_HEAD_COVERAGE_MM / len(paths)])
            SimpleITK.WriteImage(image, output_directory / patient.name / f"{stem}.nii.gz")


def main() -> None:
    commands = {"gliomas": arrange_gliomas, "heads": arrange_heads, "low-grade": arrange_low_grade}
    parser = argparse.ArgumentParser("python -m training.arrange_public_data", description=__doc__)
    parser.add_argument("data_set", choices=commands)
    parser.add_argument("source", type=Path)
    parser.add_argument("output_directory", type=Path)
    args = parser.parse_args()
    commands[args.data_set](args.source, args.output_directory)


if __name__ == "__main__":
    main()
