"""Recover which cores were seeded, which case format 1 did not store."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import msgspec

from radiogui.core.case import Case, RoiKey
from radiogui.core.method_input import RoiKind
from radiogui.io.storage.case_codec import CaseEntry

# Labels of undo steps in release 0.1. Its other edits keep the origin of an existing core.
_OUTLINE_LABELS = ("Outline", "Correct outline")
_FILL_LABELS = ("Flood fill", "D-SEG fill")
_IMPORT_LABELS = ("Import mask", "Import outlines from the cohort")


class SeededCoreTracker:
    """Replay the undo steps of the format 1 ``case``, oldest first, to track its seeded cores."""

    def __init__(self, case: Case) -> None:
        # For a core older than the undo history, the evidence is the stroke's enhancing ROI.
        self.seeded = {
            key._replace(kind=RoiKind.CORE)
            for key, roi in case.rois.items()
            if key.kind is RoiKind.ENHANCING and roi.automatic
        }

    def upgrade_edit(
        self, label: str, forward: Sequence[CaseEntry], back: Sequence[CaseEntry]
    ) -> tuple[list[CaseEntry], list[CaseEntry]]:
        """Replay one step, and return its ``forward`` and ``back`` with seeded cores marked."""
        marked_back = [_mark_entry(entry, self.seeded) for entry in back]
        created = {_read_core_key(entry) for entry in back if entry.value is None}
        for entry in forward:
            key = _read_core_key(entry)
            if key is None:
                continue
            if label in _OUTLINE_LABELS or (key in created and label in _FILL_LABELS):
                self.seeded.add(key)
            elif key in created or label in _IMPORT_LABELS:
                self.seeded.discard(key)
        return [_mark_entry(entry, self.seeded) for entry in forward], marked_back

    def upgrade_case(self, case: Case) -> Case:
        """Return ``case`` with the cores marked that are seeded after the steps replayed so far."""
        seeded = self.seeded & case.rois.keys()
        marked = {key: replace(case.rois[key], automatic=True) for key in seeded}
        return replace(case, rois={**case.rois, **marked})


def _read_core_key(entry: CaseEntry) -> RoiKey | None:
    key = msgspec.msgpack.decode(entry.key, type=RoiKey) if entry.field == "rois" else None
    return key if key and key.kind is RoiKind.CORE else None


def _mark_entry(entry: CaseEntry, seeded: Collection[RoiKey]) -> CaseEntry:
    if entry.value is None or _read_core_key(entry) not in seeded:
        return entry
    roi = msgspec.msgpack.decode(entry.value) | {"automatic": True}
    return entry._replace(value=msgspec.msgpack.encode(roi))
