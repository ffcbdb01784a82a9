"""Define PACS server settings, queries and query results."""

import datetime as dt
import re
from dataclasses import dataclass
from enum import StrEnum

from radiogui.core.errors import InputError, RadioguiError

_AE_TITLE = re.compile(r"[ -\[\]-~]{1,16}")  # PS3.5: printable ASCII but the backslash


class PacsError(RadioguiError):
    """A PACS could not be reached, refused, or did not finish."""


class PacsProtocolError(PacsError):
    """The peer accepted the connection but closed it without a DICOM response."""


class RetrievalMethod(StrEnum):
    GET = "C-GET"  # images arrive on the requesting association
    MOVE = "C-MOVE"  # the PACS connects back, so it must know the local AE title and port


@dataclass(frozen=True)
class PacsServer:
    name: str
    host: str
    port: int
    ae_title: str
    local_ae_title: str = "RADIOGUI"
    retrieval: RetrievalMethod = RetrievalMethod.GET
    local_port: int = 11113  # listened on only during a C-MOVE
    extra_sender_hosts: tuple[str, ...] = ()  # hosts besides `host` that deliver a C-MOVE
    tls: bool = False
    ca_file: str = ""  # PEM; empty trusts the system's authorities
    certificate_file: str = ""  # PEM; the local certificate
    key_file: str = ""
    timeout_s: float = 30  # inactivity timeout

    def validate_settings(self) -> None:
        """Raise ``InputError`` if a setting is invalid."""
        if not self.name.strip():
            raise InputError("Give the server a name.")
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", self.host):
            raise InputError("Give the server's host name or IP address alone, without a port.")
        if not (0 < self.port < 2**16 and 0 < self.local_port < 2**16):
            raise InputError("A port is a number from 1 to 65535.")
        for title in (self.ae_title, self.local_ae_title):
            if not _AE_TITLE.fullmatch(title.strip()):
                raise InputError("An AE title has 1 to 16 ASCII characters and no backslash.")
        if self.tls and self.retrieval is RetrievalMethod.MOVE and not self.certificate_file:
            raise InputError("C-MOVE over TLS needs our own certificate; give one, or use C-GET.")


@dataclass(frozen=True)
class StudyQuery:
    name: str = ""  # the start of the family name, then of the given name
    patient_id: str = ""
    accession: str = ""
    start_date: dt.date | None = None
    end_date: dt.date | None = None


@dataclass(frozen=True)
class PacsStudy:
    """A study on a PACS."""

    uid: str
    patient_name: str
    patient_id: str
    birth_date: dt.date | None
    date: dt.date | None
    time: str
    description: str
    accession: str
    modalities: tuple[str, ...]
    instance_count: int | None  # None if the PACS does not report it

    @property
    def label(self) -> str:
        return f"study of {self.date.isoformat()}" if self.date else "undated study"


@dataclass(frozen=True)
class QueryResult:
    studies: tuple[PacsStudy, ...]  # latest first
    truncated: bool = False  # more studies match than are listed
