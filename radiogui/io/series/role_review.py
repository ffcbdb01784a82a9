"""Review the roles of one visit's series against their pixels and against each other.

Headers and names propose a role (``roles.detect_role``). The review vetoes or corrects it, and
records in ``Series.role_doubt`` what the reader should confirm.
"""

from dataclasses import replace

from radiogui.core.errors import InputError
from radiogui.core.records import Role, Series
from radiogui.io.series.clock import is_earlier
from radiogui.io.series.contrast_agent import AgentRecord
from radiogui.io.series.pixel_content import (
    Enhancement,
    PixelContent,
    classify_content,
    measure_enhancement,
)
from radiogui.io.series.pixel_source import StoredPixels
from radiogui.io.series.roles import STRUCTURAL_ROLES, AcquisitionParameters

_T1_ROLES = (Role.T1, Role.T1C)
_SAMPLE_SLICE_COUNT = 16
# Outweighs a finer grid and a name that states contrast, but not coverage of the whole brain.
_DERIVED_SCORE_PENALTY = 23
_DOUBT_SCORE_PENALTY = 30  # outweighs being derived


def review_roles(visit: list[Series]) -> list[Series]:
    """Return the series of ``visit`` in the same order, with roles, scores and doubts revised."""
    indices = [n for n, series in enumerate(visit) if isinstance(series.pixels, StoredPixels)]
    readable = [visit[index] for index in indices]
    for step in (
        _veto_inversion_images,
        _veto_by_content,
        _veto_partial_subtractions,
        _extend_contrast,
        _check_enhancement,
    ):
        readable = step(readable)
    reviewed = dict(zip(indices, map(_penalise_derived, readable), strict=True))
    return [reviewed.get(index, series) for index, series in enumerate(visit)]


def _get_pixels(series: Series) -> StoredPixels:
    assert isinstance(series.pixels, StoredPixels)
    return series.pixels


def _get_acquisition(series: Series) -> AcquisitionParameters:
    return _get_pixels(series).acquisition


def _assign_role(series: Series, role: Role, doubt: str = "") -> Series:
    window = series.window if series.role in STRUCTURAL_ROLES else None  # a map's is rescaled
    pixels = replace(_get_pixels(series), role=role)
    return replace(series, role=role, pixels=pixels, window=window, role_warning=doubt)


def _penalise_derived(series: Series) -> Series:
    if series.role in STRUCTURAL_ROLES and _get_acquisition(series).is_derived:
        return replace(series, score=series.score - _DERIVED_SCORE_PENALTY)
    return series


def _veto_inversion_images(visit: list[Series]) -> list[Series]:
    """Veto MP2RAGE's first inversion, which is the original image that pairs with a second."""
    second_inversions = [series for series in visit if _get_acquisition(series).is_second_inversion]

    def is_first_inversion(series: Series) -> bool:
        acquisition = _get_acquisition(series)
        if (
            series.role not in _T1_ROLES
            or acquisition.is_uniform_t1
            or "DERIVED" in acquisition.image_type
        ):
            return False
        return any(
            _get_acquisition(other).repetition_ms == acquisition.repetition_ms
            and _get_pixels(other).grid.matches(_get_pixels(series).grid)
            for other in second_inversions
        )

    return [_assign_role(s, Role.OTHER) if is_first_inversion(s) else s for s in visit]


def _veto_by_content(visit: list[Series]) -> list[Series]:
    """Veto the series whose pixels are not the kind of image that their role requires."""
    contents = [_classify_series(series, visit) for series in visit]
    pairs = list(zip(visit, contents, strict=True))
    genuine_roles = {series.role for series, content in pairs if content is PixelContent.ANATOMY}
    reviewed = []
    for series, content in pairs:
        finding = f"Its pixels look like {content}"
        if content is PixelContent.ANATOMY:
            reviewed.append(series)
        elif _is_conclusive(series, content, genuine_roles):
            doubt = f"{finding}, so it is not used as {series.role.label}."
            reviewed.append(_assign_role(series, Role.OTHER, doubt))
        elif series.role in STRUCTURAL_ROLES:
            reviewed.append(replace(series, role_warning=f"{finding}, not {series.role.label}."))
        else:
            reviewed.append(series)
    return reviewed


def _classify_series(series: Series, visit: list[Series]) -> PixelContent:
    """Screen the middle slice, and read more slices only if it does not look like anatomy."""
    pixels, acquisition = _get_pixels(series), _get_acquisition(series)
    has_alternative = sum(other.role is series.role for other in visit) > 1
    if series.role is Role.OTHER or acquisition.volume_count > 1:
        return PixelContent.ANATOMY
    if pixels.needs_decoder and not has_alternative and not acquisition.is_derived:
        return PixelContent.ANATOMY
    # Phase-sensitive inversion recovery is signed like a subtraction, and so can a map be.
    is_magnitude = series.role in STRUCTURAL_ROLES and acquisition.component != "real"
    try:
        if classify_content(pixels.read_sample(1), is_magnitude) is PixelContent.ANATOMY:
            return PixelContent.ANATOMY
        return classify_content(pixels.read_sample(_SAMPLE_SLICE_COUNT), is_magnitude)
    except InputError:  # reported when the series is read
        return PixelContent.ANATOMY


def _is_conclusive(series: Series, content: PixelContent, genuine_roles: set[Role]) -> bool:
    """Decide whether ``content`` vetoes the role, given the roles that other series fill.

    Test objects and normalised images also look uniform or signed, but then all of a visit do.
    """
    if content in (PixelContent.LABELS, PixelContent.DIFFUSIVITY):
        return True
    if series.role not in STRUCTURAL_ROLES:
        return series.role in genuine_roles
    if content is PixelContent.UNIFORM:
        return not genuine_roles.isdisjoint(STRUCTURAL_ROLES)
    source_roles = _T1_ROLES if series.role in _T1_ROLES else (series.role,)
    return "DERIVED" in _get_acquisition(series).image_type or not genuine_roles.isdisjoint(
        source_roles
    )


def _veto_partial_subtractions(visit: list[Series]) -> list[Series]:
    """Veto a subtraction in which unequal receiver gains left part of the tissue signal.

    It lies on the grid of its source T1c, and exaggerates that image's enhancement.
    """
    t1_series = [series for series in visit if series.role in _T1_ROLES]

    def is_subtraction(series: Series) -> bool:
        grid = _get_pixels(series).grid
        others = [s for s in t1_series if s is not series and _get_pixels(s).grid.matches(grid)]
        sources = [other for other in others if other.role is Role.T1C]
        # An ordinary pair of T1 and T1c is not read, which would delay the first image.
        if not sources or (series.role is Role.T1 and len(t1_series) < 3):
            return False
        enhancement = _measure_series(series)
        return enhancement is not None and any(
            source and enhancement.exaggerates(source) for source in map(_measure_series, sources)
        )

    doubt = f"Its pixels look like {PixelContent.SUBTRACTION}, so it is not used as T1 or T1c."
    return [
        _assign_role(s, Role.OTHER, doubt) if s.role in _T1_ROLES and is_subtraction(s) else s
        for s in visit
    ]


def _extend_contrast(visit: list[Series]) -> list[Series]:
    """Mark each T1 acquired after a T1c as enhanced, since often only the first says so."""
    enhanced_times_s = [_get_acquisition(s).time_s for s in visit if s.role is Role.T1C]
    return [
        _assign_role(series, Role.T1C, series.role_warning)
        if series.role is Role.T1
        and any(is_earlier(time_s, _get_acquisition(series).time_s) for time_s in enhanced_times_s)
        and not _get_acquisition(series).name.has_keyword("unenhanced")
        else series
        for series in visit
    ]


def _check_enhancement(visit: list[Series]) -> list[Series]:
    """Compare each T1's role with the enhancement in its pixels, unless the headers settle it."""
    t1_series = [series for series in visit if series.role in _T1_ROLES]
    if _is_contrast_documented(t1_series):
        return visit
    measured = [(series, _measure_series(series)) for series in t1_series]
    revised = {
        id(series): _revise_t1_role(series, enhancement, measured)
        for series, enhancement in measured
    }
    return [revised.get(id(series), series) for series in visit]


def _is_contrast_documented(t1_series: list[Series]) -> bool:
    """Return whether the headers single out a T1c, and place every T1 before the contrast.

    A name alone is trusted only if the pixels need decoding, which would delay the first image.
    """
    unenhanced = [_get_acquisition(series) for series in t1_series if series.role is Role.T1]
    for series in t1_series:
        acquisition = _get_acquisition(series)
        recorded = acquisition.agent is AgentRecord.GIVEN and (unenhanced or len(t1_series) == 1)
        named = acquisition.name.has_keyword("enhanced") and not acquisition.is_derived
        if series.role is Role.T1C and (recorded or (named and _get_pixels(series).needs_decoder)):
            return all(
                other.denies_contrast
                or is_earlier(other.time_s, acquisition.time_s)
                or (len(unenhanced) == 1 and other.agent is AgentRecord.ABSENT)
                for other in unenhanced
            )
    return False


def _measure_series(series: Series) -> Enhancement | None:
    if _get_acquisition(series).is_uniform_t1:  # its values are bounded, and its air is not dark
        return None
    try:
        return measure_enhancement(_get_pixels(series).read_sample(_SAMPLE_SLICE_COUNT))
    except InputError:  # reported when the series is read
        return None


def _revise_t1_role(
    series: Series,
    enhancement: Enhancement | None,
    measured: list[tuple[Series, Enhancement | None]],
) -> Series:
    """Revise one T1 or T1c from its ``enhancement`` and that of all the visit's T1 series."""
    acquisition = _get_acquisition(series)
    if enhancement and not enhancement.is_t1_weighted:
        doubt = "Fluid or oedema is brighter than the brain, as in a T2 or FLAIR."
        return replace(series, role_warning=doubt, score=series.score - _DOUBT_SCORE_PENALTY)
    others = [
        (other.role, value)
        for other, value in measured
        if other is not series and (value is None or value.is_t1_weighted)
    ]
    if series.role is Role.T1C:
        doubt = "It is labelled as contrast-enhanced, but no vessel or lesion enhances"
        # A named T1c can enhance weakly, so only a swap with the T1 overrules its name.
        if enhancement and any(
            value
            and value.is_stronger_than(enhancement)
            and (role is Role.T1 or not acquisition.name.has_keyword("enhanced"))
            for role, value in others
        ):
            return _assign_role(series, Role.T1, f"{doubt}, so it is used as T1.")
        is_only_t1c = all(role is Role.T1 for role, _ in others)
        if (
            enhancement
            and enhancement.is_absent
            and is_only_t1c
            and acquisition.agent is not AgentRecord.GIVEN
        ):
            return replace(series, role_warning=f"{doubt}.")
        return series
    t1c_values = [value for role, value in others if role is Role.T1C]
    is_denied = acquisition.denies_contrast
    is_unclear = acquisition.agent is AgentRecord.UNCLEAR and not is_denied
    if enhancement is None or not enhancement.is_present:
        if is_unclear and not t1c_values and not (enhancement and enhancement.is_absent):
            doubt = "Its contrast field names no known agent, so it is used as unenhanced T1."
            return replace(series, role_warning=doubt)
        return series
    doubt = "It is not labelled as contrast-enhanced, but vessels or a lesion are bright"
    has_baseline = any(value and enhancement.is_stronger_than(value) for _, value in others)
    if t1c_values:
        is_swapped = all(value and enhancement.is_stronger_than(value) for value in t1c_values)
        is_second_t1c = not is_denied and enhancement.is_bilateral and (is_unclear or has_baseline)
        is_enhanced = is_swapped or is_second_t1c
    else:
        is_enhanced = not is_denied and (is_unclear or has_baseline or enhancement.is_bilateral)
    if is_enhanced:
        return _assign_role(series, Role.T1C, f"{doubt}, so it is used as T1c.")
    # Blood products are bright on both images, and the T1c is then brighter still.
    if any(value is None or value.peak > enhancement.peak for value in t1c_values):
        return series
    return replace(series, role_warning=f"{doubt}.")
