"""Send derived DICOM objects by C-STORE."""

from collections.abc import Sequence
from pathlib import Path

import pydicom
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import build_context
from pynetdicom.status import STATUS_WARNING, code_to_category

from radiogui.core.pacs import PacsError, PacsServer
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.pacs.association import DicomAssociation

_WARNING_CAUSES = {  # PS3.4, B.2.3 and PS3.7, annex C
    0x0001: "optional attributes are not supported",
    0x0107: "an attribute was not recognised",
    0x0116: "an attribute value was out of range",
    0xB000: "attributes were changed",
    0xB006: "attributes were discarded",
    0xB007: "the data set does not match its SOP class",
}
_OBJECT_NAMES = {"SEG": "the ROIs", "SR": "the measurements", "DOC": "the report"}


def send_objects(
    server: PacsServer, files: Sequence[Path], progress: Progress = ignore_progress
) -> list[str]:
    """Store each of `files`, and return a message for each that was stored with a warning.

    Raises `PacsError`, naming those that were and were not stored, if any fails.
    """
    datasets = [pydicom.dcmread(file) for file in files]
    names = [
        _OBJECT_NAMES.get(dataset.Modality, f"the {dataset.Modality} object")
        for dataset in datasets
    ]
    connection = DicomAssociation(server)
    stored: list[int] = []
    reasons: list[str] = []
    warnings: list[str] = []

    def send_requests() -> None:
        syntaxes = [ExplicitVRLittleEndian, ImplicitVRLittleEndian]
        sop_classes = dict.fromkeys(dataset.SOPClassUID for dataset in datasets)
        contexts = [build_context(sop_class, [*syntaxes]) for sop_class in sop_classes]
        association = connection.request_association(
            contexts, "storage for these objects", accept_any=True
        )
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        for index, dataset in enumerate(datasets):
            connection.progress_state = (index / len(datasets), f"Sending {names[index]}")
            if dataset.SOPClassUID not in accepted:
                reasons.append(f"It does not accept {dataset.SOPClassUID.name}.")
                continue
            response = association.send_c_store(dataset) if association.is_established else None
            status = connection.get_status(response or pydicom.Dataset())
            if not status:
                stored.append(index)
            elif code_to_category(status) == STATUS_WARNING:
                stored.append(index)
                cause = f": {_WARNING_CAUSES[status]}" if status in _WARNING_CAUSES else ""
                warnings.append(f"Warning {status:04X} for {names[index]}{cause}.")
            else:
                reasons.append(f"It answered with status {status:04X}.")
        association.release()

    try:
        connection.run_operation(send_requests, progress)
    except PacsError as error:
        if not stored:
            raise
        reasons.append(str(error))
    if failed := [name for index, name in enumerate(names) if index not in stored]:
        suffix = f", but has {' and '.join(names[index] for index in stored)}" if stored else ""
        raise PacsError(f"{server.name} did not store {' or '.join(failed)}{suffix}. {reasons[0]}")
    return warnings
