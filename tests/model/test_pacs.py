import datetime as dt
import logging
import os
import shutil
import ssl
import time
from dataclasses import replace
from pathlib import Path

import pydicom
import pytest
import trustme
from pynetdicom import AE
from pynetdicom.acse import ACSE
from pynetdicom.dimse import DIMSEServiceProvider

from radiogui.core.errors import Cancelled, InputError, StorageError
from radiogui.core.pacs import PacsError, PacsServer, RetrievalMethod, StudyQuery
from radiogui.io.catalogue import open_path
from radiogui.io.pacs import association
from radiogui.io.pacs import query as pacs_query
from radiogui.io.pacs.store import send_objects
from radiogui.model import pacs
from tests.io.dicom.samples import make_ramp, save_datasets
from tests.io.pacs.servers import (
    LOOPBACK,
    MockPacs,
    find_free_port,
    is_listening,
    make_study,
    start_dcmqrscp,
    start_faulty_proxy,
    start_storescp,
)
from tests.model.segmented_case import export_objects, load_segmented_case

EACH_RETRIEVAL = pytest.mark.parametrize("retrieval", RetrievalMethod)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with start_dcmqrscp(tmp_path_factory.mktemp("pacs")) as server:
        yield server


def find_study(server, accession="A2"):
    (match,) = pacs.search_studies(server, StudyQuery(accession=accession)).studies
    return match


def list_dicom_files(home):
    return list(home.rglob("*.dcm"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (StudyQuery(name="demo, syn"), "321"),
        (StudyQuery(patient_id=" S-17 "), "321"),
        (StudyQuery(patient_id="S-*"), ""),
        (StudyQuery(accession="A4"), "4"),
        (StudyQuery("Demo", start_date=dt.date(2024, 3, 1), end_date=dt.date(2024, 3, 1)), "2"),
        (StudyQuery(start_date=dt.date(2025, 1, 1)), "3"),
        (StudyQuery(name="Nobody"), ""),
    ],
)
def test_search_returns_matching_studies_and_logs_no_name(archive, query, expected, caplog):
    with caplog.at_level(logging.DEBUG):
        assert (
            "".join(item.uid[-1] for item in pacs.search_studies(archive, query).studies)
            == expected
        )
    assert "SYNTHETIC" not in caplog.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (StudyQuery(), "Give a name"),
        (StudyQuery(name="*"), "Give a name"),
        (StudyQuery(patient_id="1\\2"), "backslash"),
        (StudyQuery(accession="9" * 17), "accession number 16"),
    ],
)
def test_search_with_empty_or_invalid_query_raises(mock_pacs, query, message):
    with pytest.raises(InputError, match=message):
        pacs.search_studies(mock_pacs.server, query)


def test_search_past_match_limit_is_marked_truncated(mock_pacs, monkeypatch):
    monkeypatch.setattr(pacs_query, "MAX_MATCHES", 2)
    matches = pacs.search_studies(mock_pacs.server, StudyQuery(name="d"))
    assert len(matches.studies) == 2 and matches.truncated


@EACH_RETRIEVAL
def test_retrieve_returns_study_and_priors(archive, retrieval):
    server, fractions = replace(archive, retrieval=retrieval), []
    assert pacs.verify_server(server) == server
    retrieved = pacs.retrieve_study(
        server, find_study(server), progress=lambda fraction, _: fractions.append(fraction)
    )
    (patient,) = open_path(retrieved.directory).patients
    assert [visit.uid for visit in patient.visits] == ["1.2.1", "1.2.2"] and not retrieved.missing
    for (series,) in (visit.series for visit in patient.visits):
        assert (series.pixels.read_volume(series.role).data == make_ramp((13, 11, 6))).all()
    assert fractions == sorted(fractions) and fractions[-1] == 1
    assert not is_listening(server.local_port)


def test_sent_objects_are_retrieved_with_their_study(archive, tmp_path):
    chosen = find_study(archive, "A4")
    files = export_objects(
        *load_segmented_case(pacs.retrieve_study(archive, chosen, 0).directory)[:2], tmp_path
    )
    send_objects(archive, files)
    retrieved = [
        pydicom.dcmread(file)
        for file in pacs.retrieve_study(archive, chosen, 0).directory.rglob("*.dcm")
    ]
    assert len(retrieved) == 9 and all(pydicom.dcmread(file) in retrieved for file in files)


def test_connection_errors_name_their_cause(archive):
    with pytest.raises(PacsError, match="refused the association: its AE title is not WRONG"):
        pacs.verify_server(replace(archive, ae_title="WRONG"))
    with pytest.raises(PacsError, match="Nothing answers"):
        pacs.verify_server(replace(archive, port=find_free_port()))
    with pytest.raises(PacsError, match=f"Cannot listen on port {archive.port}"):
        pacs.retrieve_study(
            replace(archive, retrieval=RetrievalMethod.MOVE, local_port=archive.port),
            find_study(archive),
            0,
        )


@EACH_RETRIEVAL
@pytest.mark.parametrize(
    ("fault", "message"), [("hang", "did not answer within 3 s"), ("drop", "was lost")]
)
def test_interrupted_retrieve_keeps_what_arrived(mock_pacs, retrieval, fault, message):
    chosen = find_study(mock_pacs.server)
    mock_pacs.on_third_image = getattr(mock_pacs, fault)
    server = replace(mock_pacs.server, retrieval=retrieval, timeout_s=3 if fault == "hang" else 30)
    retrieved = pacs.retrieve_study(server, chosen, 0)
    (warning,), count = retrieved.missing, len(list_dicom_files(retrieved.directory))
    assert count >= 2 and message in warning and f"{count} of 6 objects arrived" in warning
    assert not is_listening(server.local_port)


@EACH_RETRIEVAL
def test_retrieve_with_a_count_one_too_high_keeps_the_study_and_warns(mock_pacs, retrieval):
    mock_pacs.reported_instance_count = 7
    retrieved = pacs.retrieve_study(
        replace(mock_pacs.server, retrieval=retrieval), find_study(mock_pacs.server), 0
    )
    (warning,) = retrieved.missing
    assert len(list_dicom_files(retrieved.directory)) == 6 and "6 of 7 objects arrived" in warning


def test_incomplete_retrieve_keeps_the_instances_of_an_earlier_one(mock_pacs):
    pacs.retrieve_study(mock_pacs.server, find_study(mock_pacs.server), 0)
    del mock_pacs.images["1.2.2"][5]
    assert (
        len(
            list_dicom_files(
                pacs.retrieve_study(mock_pacs.server, find_study(mock_pacs.server), 0).directory
            )
        )
        == 6
    )


@EACH_RETRIEVAL
@pytest.mark.parametrize("wrong", [{"StudyInstanceUID": "1.2.4"}, {"PatientID": "S-170"}])
def test_instance_of_another_study_or_patient_is_refused_and_named(mock_pacs, retrieval, wrong):
    mock_pacs.images["1.2.2"][3].update(wrong)
    retrieved = pacs.retrieve_study(
        replace(mock_pacs.server, retrieval=retrieval), find_study(mock_pacs.server), 0
    )
    assert (
        len(list_dicom_files(retrieved.directory)) == 5
        and "another study or patient: 1" in retrieved.missing[0]
    )


@pytest.mark.parametrize("status", [0xFE00, 0xB001, 0xA700, 0xC000])
def test_search_that_ends_without_success_keeps_its_matches(mock_pacs, status):
    mock_pacs.find_status = status
    matches = pacs.search_studies(mock_pacs.server, StudyQuery(patient_id="S-17"))
    assert len(matches.studies) == 3 and matches.truncated


def test_search_that_fails_without_matches_raises(mock_pacs):
    mock_pacs.find_status, mock_pacs.images = 0xA700, {}
    with pytest.raises(PacsError, match="refused the search with status A700"):
        pacs.search_studies(mock_pacs.server, StudyQuery(patient_id="S-17"))


@pytest.mark.parametrize("status", [0x0001, 0x0107, 0x0116, 0xB000, 0xB007])
def test_store_with_a_warning_status_succeeds_with_a_warning(mock_pacs, exported_files, status):
    mock_pacs.store_status = {"SR": status}
    (warning,) = send_objects(mock_pacs.server, exported_files)
    assert warning.startswith(f"Warning {status:04X} for the measurements")


def test_listener_rejects_other_called_ae_title(mock_pacs):
    rejections = []

    def request_association(event):
        caller = AE("OTHER")
        caller.add_requested_context("1.2.840.10008.1.1")
        rejections.append(
            caller.associate(LOOPBACK, mock_pacs.server.local_port, ae_title="ELSE").is_rejected
        )

    mock_pacs.on_third_image = request_association
    pacs.retrieve_study(
        replace(mock_pacs.server, retrieval=RetrievalMethod.MOVE), find_study(mock_pacs.server), 0
    )
    assert rejections == [True]


def test_listener_rejects_host_other_than_server(mock_pacs, home, monkeypatch):
    monkeypatch.setattr(association, "_resolve_sender_addresses", lambda server: set())
    with pytest.raises(PacsError, match=r"came from 127\.0\.0\.1.*Also accept from"):
        pacs.retrieve_study(
            replace(mock_pacs.server, retrieval=RetrievalMethod.MOVE),
            find_study(mock_pacs.server),
            0,
        )
    assert not list_dicom_files(home)


def test_retrieve_reports_failed_prior_and_excludes_namesake(mock_pacs):
    mock_pacs.images["1.2.1"][0].PatientName = "SOMEONE^ELSE"
    for image in mock_pacs.images["1.2.2"]:
        del image.SOPClassUID
    retrieved = pacs.retrieve_study(mock_pacs.server, find_study(mock_pacs.server, "A3"))
    assert [visit.uid for visit in open_path(retrieved.directory).patients[0].visits] == ["1.2.3"]
    assert len(retrieved.missing) == 1 and "2024-03-01 was not retrieved" in retrieved.missing[0]


@EACH_RETRIEVAL
def test_retrieve_from_stalled_server_can_be_cancelled(mock_pacs, home, retrieval):
    def cancel_after_two_images(fraction, message):
        if "2 of 6" in message:
            raise Cancelled

    mock_pacs.on_third_image = mock_pacs.hang
    with pytest.raises(Cancelled):
        pacs.retrieve_study(
            replace(mock_pacs.server, retrieval=retrieval),
            find_study(mock_pacs.server),
            0,
            cancel_after_two_images,
        )
    assert not list_dicom_files(home) and not is_listening(mock_pacs.server.local_port)


def test_retrieve_removes_expired_directories(mock_pacs):
    old = pacs.retrieve_study(mock_pacs.server, find_study(mock_pacs.server), 0).directory
    os.utime(old, (0, 0))
    assert (
        pacs.retrieve_study(
            mock_pacs.server, find_study(mock_pacs.server, "A4"), 0
        ).directory.exists()
        and not old.exists()
    )


def test_partial_store_failure_lists_stored_objects(mock_pacs, tmp_path):
    files = export_objects(
        *load_segmented_case(save_datasets(make_study("1.2.2"), tmp_path / "in"))[:2], tmp_path
    )
    mock_pacs.store_status = {"SR": 0xA700}
    with pytest.raises(
        PacsError, match=r"not store the measurements, but has the ROIs and the report.*A700"
    ):
        send_objects(mock_pacs.server, files)
    assert [dataset.Modality for dataset in mock_pacs.stored] == ["SEG", "DOC"]


@pytest.mark.parametrize(("drop", "message"), [(True, "was lost"), (False, "within 3 s")])
def test_retrieve_with_connection_failure_keeps_what_arrived(archive, drop, message):
    chosen = find_study(archive)
    with start_faulty_proxy(replace(archive, timeout_s=30 if drop else 3), 11000, drop) as server:
        retrieved = pacs.retrieve_study(server, chosen, 0)
    (warning,), count = retrieved.missing, len(list_dicom_files(retrieved.directory))
    assert count >= 1 and message in warning and f"{count} of 6 objects arrived" in warning


@pytest.fixture(scope="module")
def exported_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("objects")
    return export_objects(
        *load_segmented_case(save_datasets(make_study("1.2.2"), directory / "in"))[:2], directory
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--refuse"], "refused the association"),
        (["--abort-during"], "was lost"),
        (["--abort-after"], "was lost"),
        (["--sleep-during", "20"], "did not answer within 3 s"),
        ([], "did not store the ROIs or the measurements or the report.*A700"),
    ],
)
def test_send_to_failing_storescp_raises(exported_files, tmp_path, options, message):
    with start_storescp(tmp_path / "store", *options) as server:
        (tmp_path / "store").rmdir()
        with pytest.raises(PacsError, match=message):
            send_objects(replace(server, timeout_s=3 if "20" in options else 30), exported_files)


def test_send_with_delayed_reactor_loses_no_response(exported_files, tmp_path, monkeypatch):
    """pynetdicom's reactor may wake late from a pause, in the middle of the next request."""
    get_message = DIMSEServiceProvider.get_msg

    def get_message_late(self, block=False):
        if block:
            self.assoc._reactor_checkpoint.set()
            time.sleep(0.1)
        return get_message(self, block)

    monkeypatch.setattr(DIMSEServiceProvider, "get_msg", get_message_late)
    with start_storescp(tmp_path / "store") as server:
        send_objects(replace(server, timeout_s=5), exported_files)
    assert len(list((tmp_path / "store").iterdir())) == 3


def test_echo_with_delayed_request_reports_rejection(archive, monkeypatch):
    send_request = ACSE.send_request

    def send_request_slowly(self):
        send_request(self)
        time.sleep(0.3)

    monkeypatch.setattr(ACSE, "send_request", send_request_slowly)
    with pytest.raises(PacsError, match="its AE title is not WRONG"):
        pacs.verify_server(replace(archive, ae_title="WRONG"))


def test_send_with_mutual_tls_stores_objects(exported_files, tmp_path):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "both.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(pem)
    with start_storescp(tmp_path / "store", "+tls", pem, pem, "+cf", ca) as server:
        server = replace(server, ca_file=str(ca))
        with pytest.raises(PacsError, match="our own certificate"):
            pacs.verify_server(server)
        server = pacs.verify_server(replace(server, certificate_file=str(pem)))
        send_objects(server, exported_files)
    stored = list(map(pydicom.dcmread, (tmp_path / "store").iterdir()))
    assert server.tls and all(pydicom.dcmread(file) in stored for file in exported_files)


def test_tls_is_detected_verified_and_never_downgraded(mock_pacs, tmp_path):
    authority = trustme.CA()
    certificate = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "ours.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    certificate.configure_cert(context)
    secure = MockPacs(context)
    try:
        with pytest.raises(PacsError, match="not trusted"):
            pacs.verify_server(secure.server)
        server = pacs.verify_server(replace(secure.server, ca_file=str(tmp_path / "ca.pem")))
        assert server.tls
        secure.destination_tls = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        moving = replace(
            server, retrieval=RetrievalMethod.MOVE, certificate_file=str(tmp_path / "ours.pem")
        )
        for settings in (server, moving):
            assert (
                len(
                    list_dicom_files(pacs.retrieve_study(settings, find_study(server), 0).directory)
                )
                == 6
            )
    finally:
        secure.close()
    mock_pacs.set_association_timeout(2)
    with pytest.raises(PacsError, match=r"No TLS connection|did not answer"):
        pacs.verify_server(replace(mock_pacs.server, tls=True, timeout_s=1))


def test_saved_servers_of_format_1_load(home):
    (home / "pacs").mkdir()
    shutil.copy(
        Path(__file__).parents[1] / "fixtures" / "pacs_servers_v1.json",
        home / "pacs" / "servers.json",
    )
    (server,) = pacs.list_saved_servers()
    assert (server.port, server.retrieval, server.tls) == (2762, RetrievalMethod.MOVE, True)


@pytest.mark.parametrize(
    ("content", "message"), [('{"version": 2}', "newer"), ('{"vers', "is damaged")]
)
def test_newer_or_damaged_server_list_is_not_overwritten(home, content, message):
    pacs.save_servers([])
    (home / "pacs" / "servers.json").write_text(content)
    with pytest.raises(StorageError, match=message):
        pacs.save_servers([PacsServer("Archive", LOOPBACK, 104, "ARCHIVE")])
    assert (home / "pacs" / "servers.json").read_text() == content
