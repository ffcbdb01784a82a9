"""Build small DICOM series with known voxels and geometry, and load real ones."""

import warnings
from pathlib import Path

import nibabel
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from radiogui.io.catalogue import open_path
from radiogui.io.dicom.reading.header_parser import HeaderParser

AXIAL = np.eye(3)[:2]
STUDY_UID = "1.2.826.0.1.3680043.8.498.1"


def make_ramp(shape=(5, 4, 6)):
    """Return an array of distinct values, indexed (column, row, slice)."""
    return np.arange(1, np.prod(shape) + 1).reshape(shape)


def make_slices(
    data=None, axes=AXIAL, spacing=(0.5, 2.0), step=3.0, origin=(10, -20, 30), **attributes
):
    """Return one dataset per slice of ``data``; ``spacing`` is (column, row) in mm."""
    data = make_ramp() if data is None else data
    common = {
        "SOPClassUID": MRImageStorage,
        "PatientName": "Demo^Synthetic",
        "PatientID": "S-17",
        "StudyInstanceUID": STUDY_UID,
        "StudyDate": "20240301",
        "SeriesInstanceUID": generate_uid(),
        "FrameOfReferenceUID": STUDY_UID + ".1",
        "SeriesNumber": 3,
        "Modality": "MR",
        "ImageType": ["ORIGINAL", "PRIMARY", "M"],
        "ImageOrientationPatient": np.ravel(axes).round(8).tolist(),
        "PixelSpacing": list(spacing[::-1]),
        "SliceThickness": 1,
        "Columns": data.shape[0],
        "Rows": data.shape[1],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 0,
    } | attributes
    datasets = []
    for k in range(data.shape[2]):
        dataset = pydicom.Dataset()
        dataset.file_meta = pydicom.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        dataset.SOPInstanceUID = generate_uid()
        dataset.InstanceNumber = k + 1
        dataset.ImagePositionPatient = (origin + k * step * np.cross(*axes)).round(6).tolist()
        dataset.PixelData = data[..., k].T.astype("<u2").tobytes()
        with warnings.catch_warnings(action="ignore"):
            dataset.update(common)
        datasets.append(dataset)
    return datasets


def save_datasets(datasets, directory: Path):
    directory.mkdir(parents=True, exist_ok=True)
    start_index = len(list(directory.iterdir()))
    with warnings.catch_warnings(action="ignore"):
        for n, dataset in enumerate(datasets, start_index):
            dataset.save_as(directory / f"IM{n:04}", enforce_file_format=True)
    return directory


def load_datasets(directory: Path, slice_count=None):
    """Read datasets by instance number, optionally only the first ``slice_count`` positions."""
    datasets = [pydicom.dcmread(file) for file in _list_files(directory, slice_count)]
    datasets.sort(key=lambda dataset: dataset.InstanceNumber)
    return datasets


def _list_files(directory, slice_count):
    """Select files with ``HeaderParser``, which is twenty times faster than pydicom."""
    files = sorted(file for file in (directory / "dicom").rglob("*") if file.is_file())
    if not slice_count:
        return files
    parser = HeaderParser()
    heights = [parser.parse_file(str(file)).header.get_numbers(0x00200032)[2] for file in files]
    selected = sorted(set(heights))[:slice_count]
    return [file for file, height in zip(files, heights, strict=True) if height in selected]


def read_all_series(path):
    patients = open_path(path).patients
    return [series for patient in patients for visit in patient.visits for series in visit.series]


def read_single_series(path):
    (series,) = read_all_series(path)
    return series


def compute_min_cosine(first, second):
    """Return the minimum absolute cosine between corresponding nonzero directions."""
    first, second = (
        np.array([v / np.linalg.norm(v) for v in rows if np.any(v)]) for rows in (first, second)
    )
    return np.abs(np.sum(first * second, axis=1)).min()


def read_bvec_as_lps(file):
    """Read the .bvec sidecar of NIfTI ``file``, converting from FSL's convention to LPS."""
    axes = nibabel.load(file).affine[:3, :3]
    vectors = np.loadtxt(file.with_name(file.name.removesuffix(".gz")).with_suffix(".bvec"))
    vectors[0] *= -np.sign(np.linalg.det(axes))
    return (axes / np.linalg.norm(axes, axis=0) @ vectors).T * [-1, -1, 1]
