"""Detect a series' role, from its acquisition parameters first and its name second."""

import math
from dataclasses import dataclass

from radiogui.core.grid import Grid, Plane
from radiogui.core.records import Role
from radiogui.io.series.contrast_agent import AgentRecord
from radiogui.io.series.names import SeriesName

STRUCTURAL_ROLES = (Role.T1, Role.T1C, Role.T2, Role.FLAIR)

# Thresholds between the weightings at 1.5 and 3 T, each midway between usual protocols.
_FLAIR_MIN_TI_MS = 1400
_FLAIR_MIN_TR_MS = 4500
_SECOND_INVERSION_MIN_TI_MS = 1600  # with a short echo, T1 contrast has recovered by then
_STIR_MAX_TI_MS = 320
_T2_MIN_TE_MS = 60
_T2_MIN_TR_MS = 1200
_T1_MAX_TE_MS = 35
_T1_MAX_TR_MS = 1100
_SPOILED_MAX_TE_MS = 10
_WHOLE_BRAIN_MM = 120
_NON_ANATOMICAL_TYPES = {
    *("LOCALIZER", "PROJECTION IMAGE", "MIP", "MIN IP", "MNIP", "MIP_SAG", "MIP_COR", "MIP_TRA"),
    *("SUB", "SUBTRACTION", "SCREEN SAVE", "TENSOR", "TENSOR_B0", "T1 MAP", "T2 MAP", "SWI"),
    *("FIELD_MAP", "RELCBF", "RCBF", "RELMTT", "MTT", "TTP", "PBP", "GBP", "ASL", "ANGIO"),
    *("DIV", "DIVISION", "T2_STAR MAP", "T1_MAP", "T2_MAP", "MASK", "SEGMENTATION"),
}
_NON_MAGNITUDE_COMPONENTS = ("phase", "imaginary", "exponential ADC", "fat", "opposed phase")


@dataclass(frozen=True)
class AcquisitionParameters:
    """The parameters that determine a series' role. A time is 0 if the header has none."""

    name: SeriesName
    image_type: frozenset[str] = frozenset()
    component: str = ""
    sequence: frozenset[str] = frozenset()  # of SE, GR, IR and EP
    stated_contrast: str = ""  # an enhanced file's T1, T2, FLUID_ATTENUATED...
    repetition_ms: float = 0
    echo_ms: float = 0
    inversion_ms: float = 0
    flip_degrees: float = 0
    agent: AgentRecord = AgentRecord.ABSENT
    volume_count: int = 1
    highest_b: float = 0
    has_tensor: bool = False
    time_s: float = 0  # since midnight
    is_quantitative: bool = False  # the header gives its values a physical unit
    is_processed: bool = False  # named as a registered, stripped or corrected copy

    @property
    def denies_contrast(self) -> bool:
        return self.agent is AgentRecord.DENIED or self.name.has_keyword("unenhanced")

    @property
    def is_uniform_t1(self) -> bool:
        """Whether this is the T1-weighted image that MP2RAGE computes from its two inversions."""
        return "UNI" in self.image_type or self.name.has_keyword("uniform")

    @property
    def is_second_inversion(self) -> bool:
        """Whether this is MP2RAGE's second inversion, which is proton-density weighted."""
        late = self.inversion_ms >= _SECOND_INVERSION_MIN_TI_MS and 0 < self.echo_ms < _T1_MAX_TE_MS
        return late and not self.is_uniform_t1 and "DERIVED" not in self.image_type

    @property
    def is_derived(self) -> bool:
        """Whether it was made from another image. UNI and Dixon water are their scans' products."""
        primary_product = self.is_uniform_t1 or self.component == "water"
        return self.is_processed or ("DERIVED" in self.image_type and not primary_product)


def is_magnitude_image(acquisition: AcquisitionParameters) -> bool:
    """Return False for a phase image, projection, localizer or other image that has no role."""
    return not (
        acquisition.component in _NON_MAGNITUDE_COMPONENTS
        or acquisition.image_type & _NON_ANATOMICAL_TYPES
        or acquisition.name.has_keyword("localizer")
    )


def detect_role(acquisition: AcquisitionParameters) -> Role:
    name = acquisition.name
    if not is_magnitude_image(acquisition):
        return Role.OTHER
    if acquisition.has_tensor:
        return Role.DTI
    if role := _detect_map_role(acquisition):
        return role
    if acquisition.highest_b:
        return Role.DWI
    is_named_diffusion = (
        name.has_keyword("dwi") or name.has_keyword("dti")
    ) and not 0 < acquisition.echo_ms < _T1_MAX_TE_MS
    if "DIFFUSION" in acquisition.image_type or is_named_diffusion:
        return _detect_diffusion_role(acquisition)
    if (
        "EP" in acquisition.sequence
        or "PERFUSION" in acquisition.image_type
        or acquisition.volume_count > 2
    ):
        return Role.OTHER
    if name.has_keyword("other sequence") and not name.has_keyword("flair"):
        return Role.OTHER
    if (
        acquisition.is_quantitative
        or acquisition.is_second_inversion
        or name.has_keyword("inversion")
    ):
        return Role.OTHER
    role = (
        Role.T1
        if acquisition.is_uniform_t1
        else _detect_role_by_timing(acquisition) or _detect_role_by_name(acquisition)
    )
    has_contrast = acquisition.agent is AgentRecord.GIVEN or name.has_keyword("enhanced")
    is_enhanced = has_contrast and not name.has_keyword("unenhanced")
    return Role.T1C if role is Role.T1 and is_enhanced else role


def _detect_map_role(acquisition: AcquisitionParameters) -> Role | None:
    """Detect a parametric map, which inherits the name and timing of its source series."""
    name = acquisition.name
    if acquisition.component in ("ADC", "FA"):
        return (
            Role.OTHER if name.has_keyword("not anatomy") else Role(acquisition.component.lower())
        )
    if acquisition.image_type & {"RCBV", "RELCBV", "CBV", "RELCBVCORR"}:
        return Role.RCBV
    if acquisition.volume_count > 1 or "TRACEW" in acquisition.image_type:
        return None
    if name.has_keyword("not anatomy") or name.has_keyword("arithmetic"):
        return Role.OTHER
    is_structural = (
        acquisition.repetition_ms
        and "EP" not in acquisition.sequence
        and _detect_role_by_name(acquisition) != Role.OTHER
    )
    if is_structural:  # where FA is a flip angle, and MD someone's initials
        return None
    return next((role for role in (Role.RCBV, Role.FA, Role.ADC) if name.has_keyword(role)), None)


def _detect_diffusion_role(acquisition: AcquisitionParameters) -> Role:
    if acquisition.volume_count > 6:
        return Role.DTI
    b0_only = "b 0" in " ".join(acquisition.name.words) and not acquisition.name.has_keyword("dti")
    return (
        Role.OTHER
        if b0_only and acquisition.volume_count == 1 and "TRACEW" not in acquisition.image_type
        else Role.DWI
    )


def _detect_role_by_timing(acquisition: AcquisitionParameters) -> Role | None:
    repetition = acquisition.repetition_ms
    echo = acquisition.echo_ms
    inversion = acquisition.inversion_ms
    if not echo or not repetition:
        return None
    if echo >= _T2_MIN_TE_MS:
        if inversion >= _FLAIR_MIN_TI_MS:
            return Role.FLAIR
        if inversion:
            return Role.OTHER
        # Archives may drop the inversion time, so fall back on the name.
        is_named_flair = (
            acquisition.name.has_keyword("flair")
            or acquisition.stated_contrast == "FLUID_ATTENUATED"
        )
        if is_named_flair and (repetition >= _FLAIR_MIN_TR_MS or "IR" in acquisition.sequence):
            return Role.FLAIR
        if "IR" in acquisition.sequence:
            return (
                Role.FLAIR
                if repetition >= _FLAIR_MIN_TR_MS and not acquisition.name.has_keyword("t2")
                else None
            )
        return Role.T2 if repetition >= _T2_MIN_TR_MS else None
    if echo > _T1_MAX_TE_MS:
        return Role.OTHER if repetition > _T1_MAX_TR_MS or "GR" in acquisition.sequence else None
    if inversion > _STIR_MAX_TI_MS:  # MPRAGE and T1 FLAIR
        return Role.T1
    if "GR" in acquisition.sequence or repetition < 100:
        is_balanced = repetition < 10 and acquisition.flip_degrees >= 35
        if acquisition.name.has_keyword("t1"):
            return Role.T1
        return (
            Role.OTHER
            if is_balanced or echo > _SPOILED_MAX_TE_MS or acquisition.name.has_keyword("t2")
            else Role.T1
        )
    if repetition <= _T1_MAX_TR_MS:
        return Role.T1
    # Proton density.
    return Role.T1 if acquisition.name.has_keyword("t1") and not inversion else Role.OTHER


def _detect_role_by_name(acquisition: AcquisitionParameters) -> Role:
    name = acquisition.name
    if name.has_keyword("flair"):
        return Role.T1 if name.has_keyword("t1") else Role.FLAIR
    for role in (Role.T1, Role.T2):
        if name.has_keyword(role):
            return role
    roles_by_contrast = {"T1": Role.T1, "T2": Role.T2, "FLUID_ATTENUATED": Role.FLAIR}
    return roles_by_contrast.get(acquisition.stated_contrast, Role.OTHER)


def score_series(
    acquisition: AcquisitionParameters, role: Role, grid: Grid | None, is_intact: bool
) -> float:
    """Score a series for ``role``; higher is better.

    In decreasing weight: ``is_intact``, whole-brain coverage, not a reformat, resolution, axial.
    """
    if grid is None:
        return -1000
    extent_mm = float(min(grid.spacing_mm * grid.shape))
    score = 40 * min(extent_mm / _WHOLE_BRAIN_MM, 1) - 3 * math.log2(max(grid.spacing_mm))
    score += (grid.plane is Plane.AXIAL) - 0.5 * math.log2(min(grid.spacing_mm))
    is_reformat = bool(acquisition.image_type & {"MPR", "REFORMATTED"}) or (
        acquisition.name.has_keyword("reformat")
        and "ORIGINAL" not in acquisition.image_type  # MPR is also MPRAGE
    )
    score -= (
        100 * (not is_intact) + 50 * acquisition.name.has_keyword("not brain") + 12 * is_reformat
    )
    if role is Role.DTI:
        score += 2 * math.log2(acquisition.volume_count)
    if role is Role.DWI and acquisition.highest_b:  # published thresholds are for b = 1000
        score -= 2 * abs(math.log2(acquisition.highest_b / 1000))
    if role is Role.DSC and acquisition.echo_ms:  # of several echoes, the consensus one
        score -= abs(math.log2(acquisition.echo_ms / 30))
    if role is Role.T1C:  # some sites record the agent on every series of the study
        score += 15 * acquisition.name.has_keyword("enhanced")
    if role is Role.FLAIR:
        score -= 2 * acquisition.name.has_keyword("enhanced")
    return round(score + 0.25 * ("NORM" in acquisition.image_type), 3)
