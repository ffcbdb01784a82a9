"""Deterministic DICOM UIDs for phantoms.

Saved cases of the demonstration patients hold these UIDs, so the hashed text may not change.
"""

import datetime as dt
import uuid
from dataclasses import astuple

from radiogui.core.records import PHANTOM_MANUFACTURER, Role
from radiogui.phantom.lesions import Mass

_TISSUE_TEXT = (
    "Tissue(t1={!r}, t1c={!r}, t2={!r}, flair={!r}, b0={!r}, adc={!r}, fa={!r}, rcbv={!r})"
)
_MASS_TEXT = (
    "Mass(centre={!r}, radius_mm={!r}, stretch={!r}, lobulation={!r}, rim_mm={!r}, oedema_mm={!r}, "
    "mottling={!r}, grain_mm={!r}, rim={}, centre_tissue={}, oedema={}, seed={!r})"
)


def format_study_key(
    patient_id: str, seed: int, shape: tuple[int, ...], date: dt.date, mass: Mass
) -> str:
    """Return the text from which every UID of one study is derived."""
    *geometry, rim, centre, oedema, mass_seed = astuple(mass)
    tissues = (_TISSUE_TEXT.format(*tissue) for tissue in (rim, centre, oedema))
    mass_text = _MASS_TEXT.format(*geometry, *tissues, mass_seed)
    return f"({patient_id!r}, {seed!r}, {shape!r}, {date!r}, {mass_text})"


def generate_uid(*parts: str | int) -> str:
    """Return a UID under the 2.25 root that depends only on ``parts``."""
    texts = [
        f"<Role.{part.value.upper()}: {part.value!r}>" if isinstance(part, Role) else repr(part)
        for part in parts
    ]
    text = f"{PHANTOM_MANUFACTURER} ({', '.join(texts)}{',' * (len(texts) == 1)})"
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, text).int}"
