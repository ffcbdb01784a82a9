"""Define a method's input for one lesion, shared by the GUI, the CLI and training."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from radiogui.core.grid import Point
from radiogui.core.history import History
from radiogui.core.perfusion import PerfusionMaps
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Template, Volume


class RoiKind(StrEnum):
    CORE = "core"  # enhancing tumour plus necrosis
    ENHANCING = "enhancing"
    WHOLE = "whole"  # the core plus the surrounding FLAIR signal
    CAVITY = "cavity"  # never counted as tumour


@dataclass(frozen=True)
class InputRequirements:
    """The inputs that a method requires. Nothing else is loaded or registered for it."""

    roles: tuple[Role, ...] = ()
    optional_roles: tuple[Role, ...] = ()
    rois: tuple[RoiKind, ...] = ()  # at every visit used
    visit_range: tuple[int, int] = (1, 1)  # minimum and maximum number of visits
    location: bool = False  # a core ROI or else a point, at the last visit
    template: bool = False  # register each visit to the template, where possible


@dataclass(frozen=True, eq=False)
class Timepoint:
    """One visit's volumes and ROIs, each on its own grid, registered to the visit's frame.

    The cavity is subtracted from the other ROIs, and the whole lesion contains the core.
    """

    volumes: Mapping[Role, Volume]
    rois: Mapping[RoiKind, Mask]
    date: dt.date | None = None
    b_value: float | None = None  # of the ADC
    to_template: np.ndarray | None = None  # 4 x 4 affine; None if not requested, or it failed
    scanner: str = ""
    exclusion_reasons: Mapping[Role, str] = field(default_factory=dict)  # of optional images
    # The excluded images that are readable. They may block a verdict, but never support one.
    excluded_volumes: Mapping[Role, Volume] = field(default_factory=dict)
    # With the rCBV. Both are absent after a failed bolus, which `MethodInput.problems` names.
    perfusion: PerfusionMaps | None = None

    def find_screening_volume(self, role: Role) -> Volume | None:
        """Return the volume of ``role``, even if excluded, for checks that block a verdict."""
        return self.volumes.get(role) or self.excluded_volumes.get(role)


@dataclass(frozen=True, eq=False)
class MethodInput:
    """One lesion's timepoints and clinical context, as passed to a method."""

    timepoints: tuple[Timepoint, ...]  # oldest first
    history: History = field(default_factory=History)
    point: Point | None = None  # the location that the reader picked at the last visit
    lesion_count: int = 1
    synthetic: bool = False
    template: Template | None = None
    problems: tuple[str, ...] = ()  # of the series in `timepoints`; any one blocks a verdict
    # Why a core that was segmented from a seed is not known to enhance; empty otherwise.
    enhancement_error: str = ""
    has_other_cavity: bool = False  # another lesion has a resection cavity at the last visit

    @property
    def current(self) -> Timepoint:
        return self.timepoints[-1]
