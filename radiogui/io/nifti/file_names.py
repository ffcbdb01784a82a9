"""Interpret NIfTI file names, including those that segmentation and registration tools write."""

import re
from dataclasses import replace

from radiogui.core.records import Role
from radiogui.io.series import roles
from radiogui.io.series.names import SeriesName

_MASK = re.compile(
    r"(?<![a-z])([dp]?seg|segm\w*|\w*mask|labels?|roi|voi|core|whole(?![\W_]?brain)|enhancing|cavity"
    r"|tumou?r|lesion|o?edema|gtv|ctv|truth|gt|pred(iction|icted)?s?|prob(ability|abilities|s)?)"
    r"[\W_\d]*$|(?<![a-z])(seg|mask|label|roi)(?![a-z])"
    # FreeSurfer and SynthSeg; FSL; BIDS; ANTs; 3D Slicer.
    r"|(?<![a-z])(aseg|aparc|wmparc|ribbon|synthseg|posteriors?|pve(seg)?|mixeltype|(first|orig)segs?"
    r"|probseg|labelmap|segment_\d+)(?![a-z])|segmentationposteriors|extractionmask",
    re.I,
)
_SEQUENCE = r"(?:t1|t2|flair|mprage)"
_TOOL_OUTPUT = re.compile(
    # SPM and CAT12: tissue classes, deformations and bias fields.
    rf"^((m?w|r|sm?w)?c[1-6]|s?m?wp[1-3]|p0)(?={_SEQUENCE}|sub-)|^(i?y|u|biasfield)_"
    # ANTs and FSL: transforms, their by-products, and the fixed image in the moving one's frame.
    r"|(warp|inversewarped|warpcoef|(bias|warp|def\w*)[\W_]?field|jacobian|corticalthickness)$"
    r"|[\W_](xfm|jac|overlay|outskin_mesh|(in|out)skull_mesh)$",
    re.I,
)
_DTIFIT_OUTPUT = re.compile(r"(dti|dwi)\w*_([lv][123]|mo|s0|sse|ad|rd)$", re.I)
_PROCESSED = re.compile(
    rf"^[rwms]{{1,3}}{_SEQUENCE}|warped$|space-"
    r"|(?<![a-z])(bet|brain|(skull)?stripped|ss|n4|bias|restore|(co)?reg(istered)?|r2s|flirt|resampled"
    r"|resliced|norm(ali[sz]ed)?|preproc|mni\d*|sri\d*)(?![a-z])",
    re.I,
)
_TARGET = r"(?:c?t1|t2|flair|fla(?![a-z])|mprage|dwi|dti|adc|b0|fa(?![a-z\d]))"
_SOURCE = rf"(?<![a-z])[rwms]{{0,3}}(?:{_TARGET}|md(?![a-z])|r?cbv)"
_CONNECTIVE = (
    r"(?:(?:on|in)?to|in|on|(?:co)?reg(?:istered)?(?:to|2)?|aligned|warped|resampled|resliced|ref"
    r"|vers|sur|su|auf|zu|nach|naar|en|a|al|em|para|na|do)"
)
_REGISTERED = re.compile(
    rf"(.*?{_SOURCE}.*?)(?:(?:[\W_]+{_CONNECTIVE}[\W_]*|to|[\W_]2[\W_]|(?<!\bt)(?<!_t)2)c?{_TARGET}"
    rf"|[\W_]{_TARGET}[^\W_]*[\W_]?(?:space|reg)$)",
    re.I,
)
# A T1 or T2 that ends a name, after another sequence and a word in any language.
_REGISTERED_BY_ORDER = re.compile(
    rf"(.*?{_SOURCE}[^\W_]*)[\W_]+[^\W\d_]+[\W_]+c?t[12][^\W\d_]*$", re.I
)
_ADJACENT = re.compile(r"(?<![a-z])(flair|t2w?)[\W_]+(c?t1(c|ce|gd))$", re.I)
_CONVERTED = re.compile(rf"({'|'.join(Role)})_(.*_)?s\d*")
_BIDS_ENTITIES = re.compile(r"(?<![a-z])(sub|ses|run|space|dir|task|res|from|to)-[^\W_]+")
_CHANNEL = re.compile(r"_000(\d)$")
_BRATS_CHANNELS = ("t1", "t1c", "t2", "flair")  # also the order of HD-GLIO


def get_skip_reason(stem: str) -> str:
    """Return why the file named ``stem`` is not a series, or an empty string if it may be one."""
    if _CONVERTED.fullmatch(stem):
        return ""
    if _MASK.search(stem) and not _CHANNEL.search(stem):
        return "It is named as a mask, not as a series."
    if _TOOL_OUTPUT.search(stem):
        return "It is named as a tissue map or a transform, not as a series."
    return ""


def get_channel_index(stem: str) -> int | None:
    """Return the nnU-Net channel of ``CASE_0001``; None if the name states a sequence instead."""
    match = _CHANNEL.search(stem)
    return int(match[1]) if match and not re.search(_SOURCE, stem, re.I) else None


def get_brats_channel(index: int) -> str:
    return _BRATS_CHANNELS[index] if index < len(_BRATS_CHANNELS) else ""


def strip_target(stem: str) -> str:
    """Remove BIDS entities and the registration target: ``flair_to_t1ce`` gives ``flair``."""
    if _CONVERTED.fullmatch(stem):
        return stem
    stem = _BIDS_ENTITIES.sub("", stem)
    if match := _REGISTERED.match(stem):
        return match[1]
    match = _REGISTERED_BY_ORDER.match(stem)
    last_word = re.split(r"[\W_]+", stem)[-1]
    if match and SeriesName(match[1]).has_keyword("t1") != SeriesName(last_word).has_keyword("t1"):
        return match[1]
    return stem


def is_processed(stem: str) -> bool:
    """Detect the name of a registered, skull-stripped or corrected copy of an image."""
    if _CONVERTED.fullmatch(stem):
        return False
    return bool(_PROCESSED.search(stem)) or strip_target(stem) != _BIDS_ENTITIES.sub("", stem)


def describe_ambiguity(stem: str) -> str:
    """Return a doubt for a name such as ``flair_t1ce``, which may be either image."""
    match = _ADJACENT.search(stem)
    return f"Its name states both {match[1].upper()} and T1c." if match else ""


def detect_file_role(name: str, acquisition: roles.AcquisitionParameters) -> Role:
    """Return a file's role from ``name``, as ``strip_target`` gives it, and ``acquisition``.

    The end of a name is more reliable than a patient code before it.
    """
    words = re.split(r"[\W_]+", name.lower())
    if (
        acquisition.volume_count == 1
        and words[-1] in ("fa", "md", "adc")
        and not acquisition.name.has_keyword("not anatomy")
    ):
        return Role.FA if words[-1] == "fa" else Role.ADC
    if _CONVERTED.fullmatch(name):
        return Role(words[0])
    if _DTIFIT_OUTPUT.search(name) or acquisition.name.has_keyword("arithmetic"):
        return Role.OTHER
    if acquisition.echo_ms and acquisition.repetition_ms:
        return roles.detect_role(acquisition)
    if "t2f" in words or words[-1] == "fla":  # BraTS 2023; BraTS Toolkit
        return Role.FLAIR
    for count in (1, 2):
        suffix_role = roles.detect_role(
            replace(acquisition, name=SeriesName(" ".join(words[-count:])))
        )
        if suffix_role in (Role.T1C, Role.T2, Role.RCBV) and not acquisition.name.has_keyword(
            "flair"
        ):
            return suffix_role
        named_t1 = count == 1 and not (
            acquisition.name.has_keyword("enhanced") or acquisition.name.has_keyword("inversion")
        )
        if suffix_role is Role.T1 and named_t1:
            return suffix_role
    return roles.detect_role(acquisition)
