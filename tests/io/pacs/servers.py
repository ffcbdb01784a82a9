"""Run PACS test servers on loopback: dcmtk, Orthanc and a fault-injecting mock."""

import json
import os
import select
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pynetdicom import AE, AllStoragePresentationContexts, QueryRetrievePresentationContexts, evt
from pynetdicom.sop_class import Verification
from pynetdicom.status import code_to_category

from radiogui.core.pacs import PacsServer
from tests.io.dicom.samples import make_ramp, make_slices, save_datasets
from tests.programs import require_program

LOOPBACK = "127.0.0.1"
STUDIES = {  # UID: ID, name, date
    "1.2.1": ("S-17", "DEMO^SYNTHETIC", "20230301"),
    "1.2.2": ("S-17", "DEMO^SYNTHETIC", "20240301"),
    "1.2.3": ("S-17", "DEMO^SYNTHETIC", "20250301"),
    "1.2.4": ("S-170", "OTHER^<b>SYNTHETIC", "20240301"),
}


def find_free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def make_study(uid):
    patient_id, name, date = STUDIES[uid]
    patient = {"PatientID": patient_id, "PatientName": name, "AccessionNumber": f"A{uid[-1]}"}
    return make_slices(
        make_ramp((13, 11, 6)),
        StudyInstanceUID=uid,
        StudyDate=date,
        StudyDescription="MRI brain",
        **patient,
    )


@contextmanager
def start_dcmqrscp(directory: Path, datasets=None):
    executable = require_program("dcmqrscp", "dcmtk")
    port, our_port = find_free_port(), find_free_port()
    datasets = datasets or [image for uid in STUDIES for image in make_study(uid)]
    files = sorted(save_datasets(datasets, directory / "db").iterdir())
    subprocess.run(["dcmqridx", directory / "db", *files], check=True)
    (directory / "config").write_text(
        f"NetworkTCPPort = {port}\nMaxPDUSize = 16384\nMaxAssociations = 16\n"
        f"HostTable BEGIN\nus = (RADIOGUI, {LOOPBACK}, {our_port})\nHostTable END\n"
        "VendorTable BEGIN\nVendorTable END\n"
        f"AETable BEGIN\nARCHIVE {directory / 'db'} RW (20, 64mb) us\nAETable END\n"
    )
    command = [executable, "--quiet", "--disable-host-lookup", "--config", directory / "config"]
    with _run_server(command, port):
        yield PacsServer("Archive", LOOPBACK, port, "ARCHIVE", local_port=our_port)


@contextmanager
def start_orthanc(directory: Path, datasets, **settings):
    """Serve `datasets` from Orthanc; `settings` are added to its configuration."""
    executable = require_program("Orthanc", "orthanc")
    port, http_port, our_port = find_free_port(), find_free_port(), find_free_port()
    files = sorted(save_datasets(datasets, directory / "in").iterdir())
    configuration = {
        "StorageDirectory": str(directory / "db"),
        "IndexDirectory": str(directory / "db"),
        "SyncStorageArea": False,
        "HttpPort": http_port,
        "RemoteAccessAllowed": False,
        "DicomPort": port,
        "DicomAet": "ORTHANC",
        "DicomModalities": {"us": ["RADIOGUI", LOOPBACK, our_port]},
        "UnknownSopClassAccepted": True,
    }
    (directory / "orthanc.json").write_text(json.dumps(configuration | settings))
    command = [executable, f"--logfile={directory / 'log'}", directory / "orthanc.json"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with _run_server(command, http_port):
        for file in files:
            opener.open(f"http://{LOOPBACK}:{http_port}/instances", file.read_bytes()).close()
        yield PacsServer("Orthanc", LOOPBACK, port, "ORTHANC", local_port=our_port)


@contextmanager
def start_storescp(directory: Path, *options):
    """Run dcmtk's storescp, located via dcmqrscp because pynetdicom installs its own."""
    storescp = require_program("dcmqrscp", "dcmtk").with_stem("storescp")
    port = find_free_port()
    directory.mkdir()
    with _run_server([storescp, "-q", "-dhl", "-od", directory, *options, str(port)], port):
        yield PacsServer("Store", LOOPBACK, port, "STORE")


@contextmanager
def _run_server(command, port):
    with subprocess.Popen(command, env=os.environ | {"TCP_NODELAY": "1"}) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


@contextmanager
def start_faulty_proxy(server: PacsServer, after_bytes: int, drop: bool):
    """Proxy ``server``, then disconnect (``drop``) or stall after ``after_bytes``."""

    def relay_traffic():
        with (
            suppress(OSError),
            listener.accept()[0] as client,
            socket.create_connection((LOOPBACK, server.port)) as upstream,
        ):
            remaining_bytes = after_bytes
            while True:
                for source in select.select(
                    [client, upstream] if remaining_bytes else [client], [], []
                )[0]:
                    if not (data := source.recv(remaining_bytes if source is upstream else 2**16)):
                        return
                    (client if source is upstream else upstream).sendall(data)
                    remaining_bytes -= len(data) * (source is upstream)
                if drop and not remaining_bytes:
                    return

    with socket.create_server((LOOPBACK, 0)) as listener:
        thread = threading.Thread(target=relay_traffic, daemon=True)
        thread.start()
        yield replace(server, port=listener.getsockname()[1])
        thread.join()


class MockPacs:
    """A PACS that serves ``STUDIES``. Tests set its attributes to inject faults."""

    def __init__(self, tls=None):
        self.images = {uid: make_study(uid) for uid in STUDIES}
        self.reported_instance_count = 6
        self.on_third_image = lambda event: None
        self.on_find = lambda event: None
        self.find_status = 0
        self.store_status = {}  # by modality
        self.stored = []
        self.closing = threading.Event()
        self.destination_tls = None
        self._entity = AE("MOCK")
        self._entity.add_supported_context(Verification)
        for context in QueryRetrievePresentationContexts:
            self._entity.add_supported_context(context.abstract_syntax)
        for context in AllStoragePresentationContexts:
            self._entity.add_supported_context(
                context.abstract_syntax, scu_role=True, scp_role=True
            )
        self._entity.add_requested_context(
            self.images["1.2.1"][0].SOPClassUID, "1.2.840.10008.1.2.1"
        )
        handlers = [
            (evt.EVT_C_FIND, self._on_find),
            (evt.EVT_C_GET, self._on_get),
            (evt.EVT_C_MOVE, self._on_move),
            (evt.EVT_C_STORE, self._on_store),
            (evt.EVT_CONN_OPEN, _disable_nagle),
        ]
        listening = self._entity.start_server((LOOPBACK, 0), False, tls, handlers)
        self.server = PacsServer(
            "Mock", LOOPBACK, listening.server_address[1], "MOCK", local_port=find_free_port()
        )

    def close(self):
        self.closing.set()
        self._entity.shutdown()

    def set_association_timeout(self, timeout_s):
        """Limit the wait for an association request, which `close` cannot interrupt."""
        self._entity.acse_timeout = timeout_s

    def hang(self, event):
        self.closing.wait(60)

    def drop(self, event):
        event.assoc.dul.socket.socket.shutdown(socket.SHUT_RDWR)

    def _on_find(self, event):
        self.on_find(event)
        if event.identifier.QueryRetrieveLevel != "STUDY":
            yield 0xC000, None
            return
        for images in self.images.values():
            match = images[0].group_dataset(0x0010)
            for keyword in ("StudyInstanceUID", "StudyDate", "AccessionNumber", "StudyDescription"):
                setattr(match, keyword, images[0].get(keyword))
            match.NumberOfStudyRelatedInstances = self.reported_instance_count
            yield 0xFF00, match
        yield self.find_status, None

    def _on_get(self, event):
        images = self.images[event.identifier.StudyInstanceUID]
        yield len(images)
        for n, image in enumerate(images):
            if n == 2:
                self.on_third_image(event)
            yield 0xFF00, image

    def _on_move(self, event):
        secured = {"tls_args": (self.destination_tls, LOOPBACK)} if self.destination_tls else {}
        yield LOOPBACK, self.server.local_port, secured
        yield from self._on_get(event)

    def _on_store(self, event):
        status = self.store_status.get(event.dataset.Modality, 0)
        if code_to_category(status) != "Failure":
            self.stored.append(event.dataset)
        return status


def _disable_nagle(event):
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
