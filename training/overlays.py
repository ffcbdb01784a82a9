"""Contact sheets of detected lesions, for visual review."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from radiogui.analysis.detection.lesions import Detection
from radiogui.analysis.imaging.resample import resample_volume
from radiogui.core.grid import Grid
from radiogui.core.records import Role
from radiogui.core.volume import Volume

_SIDE = 160
_PIXEL_MM = 1.3
_COLUMN_COUNT = 3
_CONTOURS = {(1, 2, 4): (255, 220, 0), (1, 4): (255, 40, 40), (5,): (0, 220, 255)}
_BRAIN_COLOUR, _EXPECTED_COLOUR = (90, 90, 255), (0, 255, 0)


def draw_overlay(
    name: str,
    volumes: Mapping[Role, Volume],
    expected: Volume,
    predicted: Volume,
    detection: Detection,
) -> Image.Image:
    """Return axial T1c and FLAIR through the largest lesion, and sagittal T1c through the smallest.

    The reference labels are green, the whole lesion yellow, the core red, the cavity cyan and
    the brain blue.
    """
    centre = detection.brain.centroid
    points = [lesion.primary_mask.centroid for lesion in detection.lesions] or [centre]
    brain = Volume(detection.brain.data.view(np.uint8), detection.brain.grid)
    panels = []
    for role, axis, point in (
        (Role.T1C, 2, points[0]),
        (Role.FLAIR, 2, points[0]),
        (Role.T1C, 0, points[-1]),
    ):
        is_normal = np.arange(3) == axis
        origin = np.where(is_normal, point, centre - _SIDE * _PIXEL_MM / 2)
        grid = Grid.from_spacing(np.where(is_normal, 1, _SIDE), _PIXEL_MM, origin)
        image, *labels = (
            resample_volume(volume, grid, order).data.squeeze().T[:: 1 if axis else -1]
            for volume, order in (
                (volumes.get(role, volumes[Role.T1C]), 1),
                (brain, 0),
                (expected, 0),
                (predicted, 0),
            )
        )
        grey = (255 * image / max(np.percentile(image, 99.5), 1e-6)).clip(0, 255)
        pixels = np.stack([grey] * 3, axis=-1).astype(np.uint8)
        regions = [(labels[0] > 0, _BRAIN_COLOUR), (labels[1] > 0, _EXPECTED_COLOUR)]
        regions += [(np.isin(labels[2], values), colour) for values, colour in _CONTOURS.items()]
        for region, colour in regions:
            pixels[ndimage.binary_dilation(region) & ~region] = colour
        panels.append(pixels)
    overlay = Image.fromarray(np.hstack(panels))
    ImageDraw.Draw(overlay).text((2, 0), f"{name}: {len(detection.lesions)}", "white")
    return overlay


def write_contact_sheet(overlays: list[Image.Image], path: Path) -> None:
    width, height = overlays[0].size
    sheet = Image.new("RGB", (_COLUMN_COUNT * width, -(-len(overlays) // _COLUMN_COUNT) * height))
    for index, overlay in enumerate(overlays):
        row, column = divmod(index, _COLUMN_COUNT)
        sheet.paste(overlay, (column * width, row * height))
    sheet.save(path)
