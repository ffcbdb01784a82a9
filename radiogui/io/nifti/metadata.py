"""Read acquisition metadata for a NIfTI file: a BIDS sidecar, or nnU-Net's ``dataset.json``."""

import json
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from radiogui.io.nifti import file_names, sidecars
from radiogui.io.series.clock import parse_time_of_day
from radiogui.io.series.contrast_agent import parse_agent
from radiogui.io.series.roles import AcquisitionParameters

_MAX_TIMES_S = {"RepetitionTime": 30, "EchoTime": 1, "InversionTime": 10}  # beyond these, ms


def resolve_name(path: Path) -> tuple[str, str]:
    """Return the text that names the sequence in ``path``, and any doubt about it."""
    stem = sidecars.get_nifti_stem(path)
    index = file_names.get_channel_index(stem)
    if index is None:
        return file_names.strip_target(stem), file_names.describe_ambiguity(stem)
    for directory in path.absolute().parents[:2]:
        dataset = _read_object(directory / "dataset.json")
        channels = dataset.get("channel_names") or dataset.get("modality")
        if isinstance(channels, dict):
            return str(channels.get(str(index), "")), ""
    channel_paths = (path.with_name(path.name.replace(stem, f"{stem[:-1]}{n}")) for n in range(5))
    if [channel.is_file() for channel in channel_paths] != [True] * 4 + [False]:
        return stem, ""
    doubt = "No dataset.json names its channel, so the order T1, T1c, T2, FLAIR is assumed."
    return file_names.get_brats_channel(index), doubt


def apply_sidecar(acquisition: AcquisitionParameters, path: Path) -> AcquisitionParameters:
    """Add to ``acquisition`` the fields that dcm2niix saved in the JSON sidecar of ``path``."""
    fields = _read_object(sidecars.get_sidecar_path(path, ".json"))
    if not fields:
        return acquisition
    repetition_ms, echo_ms, inversion_ms = (
        value * 1000 if (value := _get_number(fields, key)) <= limit else value
        for key, limit in _MAX_TIMES_S.items()
    )
    image_type = _get_words(fields, "ImageType")
    agent = fields.get("ContrastBolusAgent") or fields.get("ContrastBolusIngredient") or ""
    return replace(
        acquisition,
        image_type=acquisition.image_type | image_type,
        component=next(
            (component for component in ("ADC", "FA", "phase") if component.upper() in image_type),
            "",
        ),
        sequence=_get_words(fields, "ScanningSequence"),
        repetition_ms=repetition_ms,
        echo_ms=echo_ms,
        inversion_ms=inversion_ms,
        flip_degrees=_get_number(fields, "FlipAngle"),
        agent=parse_agent(str(agent)),
        time_s=parse_time_of_day(str(fields.get("AcquisitionTime", ""))),
    )


def _read_object(path: Path) -> dict[str, Any]:
    """Return the JSON object in ``path``; an empty one if the file is absent or holds none."""
    try:
        value = json.loads(path.read_text("utf-8-sig", "replace"), parse_int=float)
    except OSError, ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}


def _get_number(fields: dict[str, Any], key: str) -> float:
    value = fields.get(key)
    return value if isinstance(value, float) and 0 < value < math.inf else 0


def _get_words(fields: dict[str, Any], key: str) -> frozenset[str]:
    value = fields.get(key, "")
    words = value if isinstance(value, list) else re.split(r"[\\_]", str(value))
    return frozenset(str(word).upper() for word in words)
