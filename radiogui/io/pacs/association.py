"""Manage one cancellable association with a PACS, with an inactivity timeout."""

import socket
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from pydicom import Dataset
from pynetdicom import AE, _config, evt
from pynetdicom.association import Association
from pynetdicom.events import Event, EventHandlerType
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.pdu_primitives import SCP_SCU_RoleSelectionNegotiation
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import ThreadedAssociationServer

from radiogui.core.errors import Cancelled
from radiogui.core.pacs import PacsError, PacsProtocolError, PacsServer
from radiogui.core.progress import Progress
from radiogui.io.pacs.tls import (
    CERTIFICATE_REJECTED_MESSAGE,
    build_client_context,
    build_listener_context,
)

# pynetdicom would otherwise log patient names.
_config.LOG_HANDLER_LEVEL = "none"
_config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False

_POLL_INTERVAL_S = 0.05
_MAX_PDU_BYTES = 2**20
_REJECTIONS = {  # by source and reason, PS3.8 table 9-21
    (1, 3): "it does not know our AE title, {ours}",
    (1, 7): "its AE title is not {theirs}, or it does not know this computer",
    (3, 1): "it is busy",
    (3, 2): "it is busy",
}


class DicomAssociation:
    """Run DICOM requests on a worker thread, monitored from the calling thread."""

    def __init__(self, server: PacsServer) -> None:
        server.validate_settings()
        self.server = server
        self.progress_state = (0.0, f"Connecting to {server.name}")  # the progress to report
        self.rejected_address = ""  # the address of a sender that is not the server's
        self._entity = AE(server.local_ae_title.strip())
        self._entity.connection_timeout = server.timeout_s
        # run_operation times inactivity over all connections, so C-MOVE transfers count too.
        self._entity.acse_timeout = 2 * server.timeout_s
        self._entity.dimse_timeout = self._entity.network_timeout = None
        self._entity.maximum_pdu_size = _MAX_PDU_BYTES
        self._last_activity_s = time.monotonic()
        self._is_closed = False
        self._rejection: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._sockets: list[socket.socket] = []
        self._listener: ThreadedAssociationServer | None = None

    def run_operation[T](self, operation: Callable[[], T], progress: Progress) -> T:
        """Run ``operation`` on a worker thread. Raises ``PacsError`` on an inactivity timeout."""
        future: Future[T] = Future()

        def run_worker() -> None:
            try:
                future.set_result(operation())
            except BaseException as error:  # noqa: BLE001 - raised again on the caller's thread
                future.set_exception(error)

        worker = threading.Thread(target=run_worker, name="radiogui PACS", daemon=True)
        try:
            progress(*self.progress_state)
            worker.start()
            while worker.is_alive():
                worker.join(_POLL_INTERVAL_S)
                progress(*self.progress_state)
                if (
                    worker.is_alive()
                    and time.monotonic() - self._last_activity_s > self.server.timeout_s
                ):
                    seconds = f"{self.server.timeout_s:g}"
                    raise PacsError(f"{self.server.name} did not answer within {seconds} s.")
            return future.result()
        finally:
            self._close_connections()
            if worker.is_alive():
                worker.join(1)

    def request_association(
        self,
        contexts: Sequence[PresentationContext],
        purpose: str,
        roles: Sequence[SCP_SCU_RoleSelectionNegotiation] = (),
        handlers: Sequence[EventHandlerType] = (),
        accept_any: bool = False,
    ) -> Association:
        """Open an association that accepts ``contexts[0]``, or with ``accept_any`` any context.

        Raises ``PacsError`` otherwise; ``purpose`` names the service in its message.
        """
        server, name = self.server, self.server.name
        tls = build_client_context(server) if server.tls else None
        try:
            association = self._entity.associate(
                server.host,
                server.port,
                list(contexts),
                server.ae_title.strip(),
                _MAX_PDU_BYTES,
                list(roles),
                tls_args=(tls, server.host) if tls else None,
                evt_handlers=[
                    *handlers,
                    *self._list_activity_handlers(),
                    (evt.EVT_PDU_RECV, self._on_pdu_received),
                ],
            )
        except (OSError, UnicodeError) as error:
            raise PacsError(f"The host {server.host} cannot be found.") from error
        if self._is_closed:
            raise Cancelled
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        if association.is_established and (accept_any or contexts[0].abstract_syntax in accepted):
            _disable_reactor_polling(association)
            return association
        if self._rejection:
            reason = _REJECTIONS.get(self._rejection)
            reason = reason or "ask its administrator to allow our AE title, {ours}"
            reason = reason.format(ours=server.local_ae_title, theirs=server.ae_title)
            raise PacsError(f"{name} refused the association: {reason}.")
        if association.rejected_contexts:
            raise PacsError(f"{name} does not offer {purpose}.")
        if tls and tls.failure:
            raise tls.failure
        if tls and self._sockets:  # TLS 1.3 rejects a client certificate after the handshake
            raise PacsError(f"{name} {CERTIFICATE_REJECTED_MESSAGE}")
        if self._sockets:
            raise PacsProtocolError(
                f"{name} hung up without answering; check its port and TLS setting."
            )
        raise PacsError(f"Nothing answers at {server.host}, port {server.port}.")

    def start_listener(
        self, contexts: Sequence[PresentationContext], handlers: Sequence[EventHandlerType]
    ) -> None:
        """Accept C-STORE until closed, only on the interface that connects to the server."""
        server = self.server
        senders = _resolve_sender_addresses(server)

        def reject_unknown_senders(event: Event) -> None:
            if event.assoc.requestor.address not in senders:
                self.rejected_address = event.assoc.requestor.address
                event.assoc.abort()
            else:
                for event_type, handler in self._list_activity_handlers():
                    event.assoc.bind(event_type, handler)
                self._on_connection_open(event)

        self._entity.require_called_aet = True
        with self._lock:
            if self._is_closed:
                raise Cancelled
            try:
                self._listener = self._entity.start_server(
                    (self._sockets[0].getsockname()[0], server.local_port),
                    block=False,
                    ssl_context=build_listener_context(server) if server.tls else None,
                    evt_handlers=[*handlers, (evt.EVT_REQUESTED, reject_unknown_senders)],
                    contexts=list(contexts),
                )
            except OSError as error:
                raise PacsError(
                    f"Cannot listen on port {server.local_port} for the images: {error.strerror}."
                ) from error

    def get_status(self, response: Dataset) -> int:
        if "Status" not in response:
            raise PacsError(f"The connection to {self.server.name} was lost.")
        return int(response.Status)

    def _list_activity_handlers(
        self,
    ) -> list[tuple[evt.NotificationEvent, Callable[[Event], None]]]:
        activity_events = (evt.EVT_DATA_RECV, evt.EVT_DATA_SENT)
        return [
            (evt.EVT_CONN_OPEN, self._on_connection_open),
            *((event_type, self._on_activity) for event_type in activity_events),
        ]

    def _on_activity(self, event: Event) -> None:
        self._last_activity_s = time.monotonic()

    def _on_pdu_received(self, event: Event) -> None:
        """Record an A-ASSOCIATE-RJ, which pynetdicom reports as a connection failure if early."""
        if isinstance(event.pdu, A_ASSOCIATE_RJ):
            self._rejection = (event.pdu.source or 0, event.pdu.reason_diagnostic or 0)

    def _on_connection_open(self, event: Event) -> None:
        connection = event.assoc.dul.socket and event.assoc.dul.socket.socket
        if connection:
            # Without this, each image waits some 40 ms for the acknowledgement of the last.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets.append(connection)
            if self._is_closed:
                self._close_connections()

    def _close_connections(self) -> None:
        """Shut down the sockets, which unblocks any thread that waits on them, even mid-message."""
        with self._lock:
            self._is_closed = True
            listener, self._listener = self._listener, None
        for connection in self._sockets:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        if listener:
            listener.shutdown()


def _disable_reactor_polling(association: Association) -> None:
    """Stop pynetdicom's reactor from consuming and dropping a response between two requests.

    The reactor polls, whereas a request blocks. An outgoing association serves only the C-STOREs of
    a C-GET, which that request reads itself.
    """
    get_message = association.dimse.get_msg
    association.dimse.get_msg = lambda block=False: get_message(True) if block else (None, None)  # type: ignore[method-assign]


def _resolve_sender_addresses(server: PacsServer) -> set[str]:
    addresses = set()
    for host in (server.host, *server.extra_sender_hosts):
        with suppress(OSError, UnicodeError):
            addresses |= {
                str(address_info[4][0]) for address_info in socket.getaddrinfo(host, None)
            }
    return addresses
