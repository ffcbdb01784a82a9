"""Read NRRD masks, including the layered segmentations that 3D Slicer saves."""

import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.volume import Mask
from radiogui.io import limits
from radiogui.io.masks.labels import resolve_labels, select_voxels


def read_nrrd_mask(path: Path, selection: str) -> Mask:
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        limits.check_size((*reader.GetSize(), reader.GetNumberOfComponents()))
        if reader.GetDimension() not in (3, 4):
            raise InputError(f"{path} is not a 3D mask, with or without channels.")
        image = reader.Execute()
    except RuntimeError as error:
        raise InputError(f"{path} is truncated, damaged or not NRRD.") from error
    layers, grid = _split_channels(image)
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    segments = [key.removesuffix("Name") for key in fields if re.fullmatch(r"Segment\d+_Name", key)]
    if not segments or re.fullmatch(r"[\d,; ]*", selection):
        return Mask(select_voxels(path, layers, selection), grid)
    names = {number: fields[f"{segment}Name"] for number, segment in enumerate(segments, 1)}
    data = np.zeros(grid.shape, bool)
    try:
        for number in resolve_labels(path, selection, names):
            segment = segments[number - 1]
            # Before Slicer 4.11 each segment had a layer to itself, and neither field.
            layer = int(fields.get(f"{segment}Layer", segment[len("Segment") : -1]))
            data |= layers[..., layer] == int(fields.get(f"{segment}LabelValue", 1))
    except (ValueError, IndexError) as error:
        raise InputError(f"The list of segments in {path} is damaged.") from error
    return Mask(data, grid)


def _split_channels(image: sitk.Image) -> tuple[np.ndarray, Grid]:
    """Return the voxels (i, j, k, channel) and the grid of a 3D, vector or 4D `image`."""
    dimension = image.GetDimension()
    steps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    axes = list(range(dimension))
    data = sitk.GetArrayFromImage(image).reshape(*image.GetSize()[::-1], -1)
    data = np.moveaxis(data.T, 0, -1)
    if dimension == 4:  # the channel axis is the one that points along no spatial axis
        channel_axis = axes.pop(int(np.abs(steps[3]).argmax()))
        data = np.moveaxis(data, channel_axis, 3)
        data = data.reshape(*data.shape[:3], -1)
    affine = np.eye(4)  # ITK's world is LPS, whichever space the file names
    affine[:3] = np.column_stack([steps[:3, axes], image.GetOrigin()[:3]])
    i, j, k = data.shape[:3]
    return data, Grid((i, j, k), affine)
