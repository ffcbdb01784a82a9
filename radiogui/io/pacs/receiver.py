"""Store the instances of one study that a C-GET or C-MOVE delivers."""

import hashlib
import threading
import warnings
from io import BytesIO
from pathlib import Path

import pydicom
from pynetdicom.events import Event

from radiogui.core.pacs import PacsStudy
from radiogui.io import limits

_NOT_AUTHORISED, _OUT_OF_RESOURCES = 0x0124, 0xA700


class StudyReceiver:
    """Write the instances of `study` to `directory`, from any of the server's threads.

    A `patient_name` replaces the name in each instance that has another.
    """

    def __init__(self, study: PacsStudy, directory: Path, patient_name: str = "") -> None:
        self.study = study
        self.received_uids: set[str] = set()
        self.refused_uids: set[str] = set()  # instances of another study or patient
        self.expected_count = study.instance_count or 0
        self.fatal_error = ""  # why nothing more can be stored
        self.stored_name = ""  # the PatientName of the stored images
        self._directory, self._patient_name = directory, patient_name
        self._byte_count = 0
        self._lock = threading.Lock()

    def handle_store(self, event: Event) -> int:
        """Handle a C-STORE request and return its status."""
        with warnings.catch_warnings(action="ignore"):
            dataset = event.dataset
            instance_uid = str(dataset.get("SOPInstanceUID", ""))
            owner = (dataset.get("StudyInstanceUID"), str(dataset.get("PatientID") or "").strip())
            name = str(dataset.get("PatientName") or "")
        if owner != (self.study.uid, self.study.patient_id) or not instance_uid:
            self.refused_uids.add(instance_uid)
            return _NOT_AUTHORISED
        content = event.encoded_dataset()
        if self._patient_name not in ("", name):
            content = _replace_patient_name(content, self._patient_name)
        with self._lock:
            if instance_uid in self.received_uids:
                return 0
            self._byte_count += len(content)
            if (
                self._byte_count > limits.MAX_UNPACKED_BYTES
                or len(self.received_uids) >= limits.MAX_FILES
            ):
                self.fatal_error = "the study is past the size limit"
                return _OUT_OF_RESOURCES
            file_name = f"{hashlib.sha256(instance_uid.encode()).hexdigest()[:24]}.dcm"
            try:
                (self._directory / file_name).write_bytes(content)
            except OSError as error:
                self.fatal_error = f"the images could not be saved ({error.strerror})"
                return _OUT_OF_RESOURCES
            self.received_uids.add(instance_uid)
            if not self.stored_name and "ImageType" in dataset:
                self.stored_name = name
        return 0

    def format_count(self) -> str:
        """Format the number of received instances, such as "5 of 6"."""
        count = len(self.received_uids)
        return f"{count} of {self.expected_count}" if self.expected_count else str(count)


def _replace_patient_name(content: bytes, patient_name: str) -> bytes:
    """Return the DICOM file `content` with `patient_name`; its own goes to OtherPatientNames."""
    output = BytesIO()
    with warnings.catch_warnings(action="ignore"):
        dataset = pydicom.dcmread(BytesIO(content))
        if not patient_name.isascii():
            dataset.decode()
            dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.OtherPatientNames = dataset.get("PatientName", "")
        dataset.PatientName = patient_name
        dataset.save_as(output)
    return output.getvalue()
