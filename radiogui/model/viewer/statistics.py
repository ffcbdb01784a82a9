"""Keep the selected lesion's volumes and intensities up to date in background jobs."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, field

import numpy as np

from radiogui.analysis.imaging.resample import resample_mask_cropped, resample_volume
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress
from radiogui.core.text import format_volume_ml
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.loader import CaseLoader
from radiogui.model.failures import describe_error
from radiogui.model.signal import Signal
from radiogui.model.viewer.state import ViewerState
from radiogui.model.viewer.window_level import DisplayUnits, DisplayWindow


@dataclass(frozen=True)
class IntensitySummary:
    mean: float
    sd: float
    minimum: float
    maximum: float

    @classmethod
    def from_mask(cls, mask: Mask, volume: Volume) -> IntensitySummary | None:
        """Summarise the uninterpolated voxels of ``volume`` in ``mask``; None if empty."""
        inside = resample_mask_cropped(mask, volume.grid)
        values = resample_volume(volume, inside.grid).data[inside.data].astype(float)
        values = values[np.isfinite(values)]
        return cls(values.mean(), values.std(), values.min(), values.max()) if values.size else None


@dataclass(frozen=True)
class RoiStatistics:
    """Statistics of the ROIs as reported: cavity excluded, core included in the whole."""

    volumes_ml: Mapping[RoiKind, float] = field(default_factory=dict)
    intensities: Mapping[RoiKind, IntensitySummary | None] = field(default_factory=dict)
    image_name: str = ""
    units: DisplayUnits = field(default_factory=DisplayUnits)
    window: DisplayWindow = field(default=DisplayWindow(0, 1))  # sets the number of decimals

    def format_cells(self, kind: RoiKind) -> tuple[str, str, str]:
        """Format the volume, the mean with its SD, and the range of the ``kind`` ROI."""
        if kind not in self.volumes_ml:
            return "–", "", ""
        volume = f"{format_volume_ml(self.volumes_ml[kind])} mL"
        if not (summary := self.intensities.get(kind)):
            return volume, "", ""
        mean, sd, minimum, maximum = (
            self.units.format_value(v, self.window) for v in astuple(summary)
        )
        return volume, f"{mean} ± {sd}", f"{minimum} to {maximum}"


class RoiStatisticsModel:
    def __init__(self, viewer: ViewerState) -> None:
        self.changed: Signal[[]] = Signal()
        self.statistics = RoiStatistics()
        self._viewer = viewer
        self._selection: object = None
        self._inputs: object = None
        viewer.changed.connect(self._update_statistics)
        self._update_statistics()

    def _update_statistics(self) -> None:
        viewer, session = self._viewer, self._viewer.session
        case, lesion, visit = viewer.displayed_case, session.lesion, viewer.visit
        rois = [case.find_roi(lesion, visit, kind) for kind in RoiKind]
        image, name, matrix = None, "", np.eye(4)
        if viewer.active and not viewer.images.get_status(source := viewer.active.source):
            frame_transform = viewer.frames.get_transform(
                source.series, session.loader.require_reference(visit).uid
            )
            image = viewer.images.get(source) if frame_transform.usable else None
            name, matrix = source.get_name(case), frame_transform.matrix
        inputs = lesion, visit.uid, rois, image, matrix.tobytes(), case.alignments
        if inputs == self._inputs:
            return
        self._inputs = inputs

        def compute_statistics(loader: CaseLoader, progress: Progress) -> RoiStatistics:
            regions = loader.with_case(case).load_regions(lesion, visit)
            volumes_ml = {kind: mask.volume_ml for kind, mask in regions.items()}
            if image is None or image.is_colour:
                return RoiStatistics(volumes_ml)
            volume = image.volume.apply_transform(matrix)
            intensities = {
                kind: IntensitySummary.from_mask(mask, volume) for kind, mask in regions.items()
            }
            return RoiStatistics(
                volumes_ml, intensities, name, image.units, image.presets["Automatic"]
            )

        def publish(statistics: RoiStatistics) -> None:
            if inputs is self._inputs:
                self.statistics = statistics
                self.changed.emit()

        def on_error(error: Exception) -> None:
            publish(RoiStatistics())
            viewer.show_notice(describe_error(error))

        if self._selection != (lesion, visit.uid) or not any(rois):
            self._selection = lesion, visit.uid
            publish(RoiStatistics())
        if any(rois):
            session.submit_job("Measuring", compute_statistics, publish, on_error, "statistics")
