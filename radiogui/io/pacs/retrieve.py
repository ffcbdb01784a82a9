"""Retrieve one study by C-GET or C-MOVE."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

from pynetdicom import build_context, build_role, evt
from pynetdicom.events import Event
from pynetdicom.sop_class import (  # type: ignore[attr-defined]
    StudyRootQueryRetrieveInformationModelGet,
    StudyRootQueryRetrieveInformationModelMove,
)

from radiogui.core.pacs import PacsError, PacsServer, PacsStudy, RetrievalMethod
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.atomic_write import make_directory
from radiogui.io.grouping import group_by
from radiogui.io.pacs.association import DicomAssociation
from radiogui.io.pacs.contexts import IMAGE_CLASSES, build_get_contexts, build_listener_contexts
from radiogui.io.pacs.query import ListedInstance, build_identifier, list_instances
from radiogui.io.pacs.receiver import StudyReceiver

_MODELS = {
    RetrievalMethod.GET: StudyRootQueryRetrieveInformationModelGet,
    RetrievalMethod.MOVE: StudyRootQueryRetrieveInformationModelMove,
}
_UNKNOWN_DESTINATION = 0xA801
_SUBOPERATION_STATES = ("Remaining", "Completed", "Failed", "Warning")
_MAX_UIDS_PER_REQUEST = 500  # an element holds at most 64 KB in explicit VR
_MAX_NAMED_SERIES = 8


@dataclass(frozen=True)
class RetrieveResult:
    patient_name: str  # as stored in the images
    warning: str  # names what did not arrive; empty if the study is complete


def retrieve_study(
    server: PacsServer,
    study: PacsStudy,
    directory: Path,
    progress: Progress = ignore_progress,
    patient_name: str = "",
) -> RetrieveResult:
    """Write each instance of `study` that `server` can send into the new `directory`.

    A `patient_name` replaces the name in the stored copies. An interrupted transfer is resumed
    once. Raises `PacsError` if nothing arrives, or the instances cannot be stored.
    """
    if not re.fullmatch(r"[\w.-]+", study.uid):  # a list or wildcard would ask for other studies
        raise PacsError(f"{server.name} lists this study without a valid UID.")
    receiver = StudyReceiver(study, make_directory(directory), patient_name)
    listed: list[ListedInstance] = []
    status, interruption = 0, ""
    try:
        status = _request_instances(server, receiver, {}, progress)
    except PacsError as error:
        if not receiver.received_uids:
            raise
        interruption = str(error)
    has_expected_count = len(receiver.received_uids) >= max(receiver.expected_count, 1)
    is_complete = has_expected_count and not (status or interruption)
    if not is_complete and not receiver.fatal_error:
        with suppress(PacsError):  # the warning below names whatever is still missing
            listed = list_instances(
                server, study, lambda _, text: progress(_compute_fraction(receiver), text)
            )
            _request_missing_instances(server, receiver, listed, progress)
    if receiver.fatal_error:
        failure = f"The retrieve from {server.name} failed: {receiver.fatal_error}"
        if receiver.received_uids:
            failure += (
                f", so the {study.label} is incomplete "
                f"({receiver.format_count()} objects arrived) and was discarded"
            )
        raise PacsError(f"{failure}.")
    if not receiver.received_uids:
        cause = f" (status {status:04X})" if status else ""
        if receiver.refused_uids:
            cause = ": its objects are of another study or patient, and were refused"
        raise PacsError(f"{server.name} did not send the study{cause}.")
    warning = "" if is_complete else _describe_missing(server, receiver, listed, status)
    return RetrieveResult(receiver.stored_name, warning and f"{interruption} {warning}".strip())


def _compute_fraction(receiver: StudyReceiver) -> float:
    expected_count = receiver.expected_count
    return min(len(receiver.received_uids) / expected_count, 1) if expected_count else 0


def _request_missing_instances(
    server: PacsServer, receiver: StudyReceiver, listed: list[ListedInstance], progress: Progress
) -> None:
    """Request the `listed` instances that have not arrived, by series and SOP class.

    Some servers end a retrieve at the first instance that they cannot send, and a private SOP
    class can be negotiated only once its UID is known. MR images are requested first, since a
    failure of the connection ends the requests.
    """
    delivered_uids = receiver.received_uids | receiver.refused_uids
    missing = [instance for instance in listed if instance.uid not in delivered_uids]
    missing.sort(key=lambda instance: instance.sop_class not in IMAGE_CLASSES)
    groups = group_by(missing, lambda instance: (instance.series_uid, instance.sop_class))
    for (series_uid, sop_class), instances in groups.items():
        for batch in batched(instances, _MAX_UIDS_PER_REQUEST, strict=False):
            keys = {
                "QueryRetrieveLevel": "IMAGE",
                "SeriesInstanceUID": series_uid,
                "SOPInstanceUID": "\\".join(instance.uid for instance in batch),
            }
            _request_instances(server, receiver, keys, progress, sop_class)


def _describe_missing(
    server: PacsServer, receiver: StudyReceiver, listed: list[ListedInstance], status: int
) -> str:
    """Name what did not arrive; return "" if exactly the `listed` instances did."""
    if {instance.uid for instance in listed} == receiver.received_uids:
        return ""
    missing = [instance for instance in listed if instance.uid not in receiver.received_uids]
    totals = Counter((instance.series_uid, instance.series_label) for instance in listed)
    counts = Counter((instance.series_uid, instance.series_label) for instance in missing)
    parts = [f"{count} of {totals[key]} in {key[1]}" for key, count in counts.items()]
    if len(parts) > _MAX_NAMED_SERIES:
        parts[_MAX_NAMED_SERIES:] = [f"others in {len(parts) - _MAX_NAMED_SERIES} more series"]
    text = f"Of the {receiver.study.label}, {receiver.format_count()} objects arrived."
    if parts:
        text += f" Missing: {'; '.join(parts)}."
    else:
        cause = f" (status {status:04X})" if status else ""
        text += f" {server.name} does not say which are missing{cause}."
    if count := len(receiver.refused_uids):
        text += f" Refused as of another study or patient: {count}."
    return text


def _request_instances(
    server: PacsServer,
    receiver: StudyReceiver,
    keys: dict[str, str],
    progress: Progress,
    sop_class: str = "",
) -> int:
    """Run one C-GET or C-MOVE of the study, narrowed by `keys`, and return its final status."""
    connection, study = DicomAssociation(server), receiver.study
    request = build_identifier({"StudyInstanceUID": study.uid} | keys)
    model = _MODELS[server.retrieval]

    def handle_store(event: Event) -> int:
        status = receiver.handle_store(event)
        connection.progress_state = (0, f"Retrieving the {study.label}: {receiver.format_count()}")
        return status

    def send_request() -> int:
        handlers = [(evt.EVT_C_STORE, handle_store)]
        if server.retrieval is RetrievalMethod.GET:
            contexts = build_get_contexts(sop_class)
            classes = {str(context.abstract_syntax) for context in contexts}
            roles = [build_role(storage_class, scp_role=True) for storage_class in classes]
            association = connection.request_association(
                [build_context(model), *contexts], "C-GET", roles, handlers
            )
            responses = association.send_c_get(request, model)
        else:
            association = connection.request_association([build_context(model)], "C-MOVE")
            connection.start_listener(build_listener_contexts(sop_class), handlers)
            responses = association.send_c_move(request, server.local_ae_title.strip(), model)
        connection.progress_state = (0, f"Waiting for the {study.label}")
        status = 0
        for response, _ in responses:
            status = connection.get_status(response)
            counts = (response.get(f"NumberOf{s}Suboperations") or 0 for s in _SUBOPERATION_STATES)
            receiver.expected_count = max(receiver.expected_count, sum(counts))
        association.release()
        return status

    status = connection.run_operation(
        send_request, lambda _, text: progress(_compute_fraction(receiver), text)
    )
    if status and not receiver.received_uids and connection.rejected_address:
        raise PacsError(
            f"A delivery came from {connection.rejected_address}, which is "
            f"not {server.name}'s host, "
            "and was refused; if it is your PACS, add it under “Also accept from”."
        )
    if status == _UNKNOWN_DESTINATION:
        raise PacsError(
            f"{server.name} does not know where {server.local_ae_title} is; ask its administrator "
            f"to add this computer with port {server.local_port}, or use C-GET."
        )
    return status
