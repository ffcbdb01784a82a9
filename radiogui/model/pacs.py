"""Query a PACS, retrieve a study with its priors, and send results back.

pynetdicom is imported by the job that needs it, never on the GUI thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from radiogui.core.errors import InputError
from radiogui.core.pacs import PacsError, PacsServer, PacsStudy, QueryResult, StudyQuery
from radiogui.core.progress import Progress, ignore_progress, scale_progress
from radiogui.core.records import Visit
from radiogui.io.storage.pacs_servers import read_servers, write_servers
from radiogui.model.case.loader import CaseLoader

if TYPE_CHECKING:
    from radiogui.model.export.report_options import ReportOptions


@dataclass(frozen=True)
class RetrievalSummary:
    directory: Path
    missing: tuple[str, ...]  # names each object and prior that was not retrieved
    patient_name: str = ""  # in the images of the chosen study, and given to its priors
    unconfirmed_priors: tuple[PacsStudy, ...] = ()  # the same ID, another name; not retrieved


def list_saved_servers() -> list[PacsServer]:
    """List the saved servers, most recently used first."""
    return read_servers()


def save_servers(servers: Sequence[PacsServer]) -> None:
    for server in servers:
        server.validate_settings()
    if len({server.name for server in servers}) < len(servers):
        raise InputError("Two servers have the same name.")
    write_servers(servers)


def mark_server_used(server: PacsServer) -> None:
    servers = read_servers()
    if server in servers[1:]:
        write_servers(sorted(servers, key=lambda other: other != server))


def verify_server(server: PacsServer, progress: Progress = ignore_progress) -> PacsServer:
    """Send a C-ECHO and return the working settings, with TLS if ``server`` supports it."""
    from radiogui.io.pacs import query as pacs_query

    return pacs_query.verify_connection(server, progress)


def search_studies(
    server: PacsServer, query: StudyQuery, progress: Progress = ignore_progress
) -> QueryResult:
    from radiogui.io.pacs import query as pacs_query

    return pacs_query.search_studies(server, query, progress)


def retrieve_study(
    server: PacsServer,
    study: PacsStudy,
    max_priors: int | None = None,
    progress: Progress = ignore_progress,
) -> RetrievalSummary:
    """Retrieve ``study`` with its latest ``max_priors`` priors, or all of them if None.

    Raises ``PacsError`` only if ``study`` itself fails.
    """
    from radiogui.io.pacs import query as pacs_query
    from radiogui.io.pacs import retrieved_studies

    priors = pacs_query.PriorStudies()
    if max_priors != 0:
        try:
            priors = pacs_query.find_priors(
                server, study, max_priors, scale_progress(progress, 0, 0)
            )
        except PacsError as error:
            priors = replace(priors, warnings=(f"Earlier studies could not be looked up. {error}",))
    directory = retrieved_studies.prepare_study_directory(study)
    study_fraction = 1 / (1 + len(priors.confirmed))
    result = retrieved_studies.retrieve_to_cache(
        directory, server, study, scale_progress(progress, 0, study_fraction)
    )
    for prior in priors.unconfirmed:  # an earlier confirmation may have been a mistake
        retrieved_studies.remove_study(directory, prior)
    missing = tuple(filter(None, (result.warning, *priors.warnings)))
    current = RetrievalSummary(directory, missing, result.patient_name, priors.unconfirmed)
    return retrieve_priors(
        server, current, priors.confirmed, scale_progress(progress, study_fraction, 1)
    )


def retrieve_priors(
    server: PacsServer,
    current: RetrievalSummary,
    priors: Sequence[PacsStudy],
    progress: Progress = ignore_progress,
) -> RetrievalSummary:
    """Add `priors` to `current`, under its patient name so that they open as one patient."""
    from radiogui.io.pacs.retrieved_studies import retrieve_to_cache

    missing = list(current.missing)
    for index, prior in enumerate(priors):
        step_progress = scale_progress(progress, index / len(priors), (index + 1) / len(priors))
        try:
            result = retrieve_to_cache(
                current.directory, server, prior, step_progress, current.patient_name
            )
            missing.append(result.warning)
        except PacsError as error:
            missing.append(f"The {prior.label} was not retrieved. {error}")
    return replace(current, missing=tuple(filter(None, missing)))


def send_report(
    server: PacsServer,
    loader: CaseLoader,
    visit: Visit,
    options: ReportOptions,
    progress: Progress = ignore_progress,
) -> list[str]:
    """Send the visit's ROIs, measurements and report, and return the server's warnings.

    Nothing is left on disk.
    """
    from radiogui.io.pacs.store import send_objects
    from radiogui.io.temporary_directory import PrivateTemporaryDirectory
    from radiogui.model.export.dicom_objects import export_dicom_report

    temporary = PrivateTemporaryDirectory()
    try:
        files = export_dicom_report(
            loader, visit, temporary.path, options, scale_progress(progress, 0, 0.6)
        )
        return send_objects(server, files, scale_progress(progress, 0.6, 1))
    finally:
        temporary.remove()
