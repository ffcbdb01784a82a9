"""Build the TLS contexts for connections to and from a PACS."""

import ssl

from radiogui.core.pacs import PacsError, PacsProtocolError, PacsServer

CERTIFICATE_REJECTED_MESSAGE = (
    "speaks TLS but turned us away; it may need our own certificate, or another."
)


class ClientTlsContext(ssl.SSLContext):
    """A TLS context that records a handshake failure, which pynetdicom only logs."""

    failure: PacsError | None = None

    def wrap_socket(self, *args, **kwargs):  # type: ignore[no-untyped-def]
        wrapped = super().wrap_socket(*args, **kwargs)
        connect = wrapped.connect

        def connect_and_record_failure(address: tuple[str, int]) -> None:
            try:
                connect(address)
            except ssl.SSLCertVerificationError as error:
                self.failure = PacsError(
                    f"The certificate of {address[0]} is not trusted "
                    f"({error.verify_message.rstrip('.')}); check the CA certificate and host name."
                )
                raise
            except (ssl.SSLError, ConnectionResetError) as error:
                self.failure = (
                    PacsError(f"{address[0]} {CERTIFICATE_REJECTED_MESSAGE}")
                    if "_ALERT_" in str(error)
                    else PacsProtocolError(
                        f"No TLS connection could be made to {address[0]}, port {address[1]}."
                    )
                )
                raise

        wrapped.connect = connect_and_record_failure
        return wrapped


def build_client_context(server: PacsServer) -> ClientTlsContext:
    context = ClientTlsContext(ssl.PROTOCOL_TLS_CLIENT)
    _load_certificates(context, server)
    return context


def build_listener_context(server: PacsServer) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_OPTIONAL
    _load_certificates(context, server)
    return context


def _load_certificates(context: ssl.SSLContext, server: PacsServer) -> None:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    file = server.ca_file
    try:
        context.load_verify_locations(file) if file else context.load_default_certs()
        if file := server.certificate_file:
            # Without a password, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(file, server.key_file or None, password="")
    except OSError as error:
        raise PacsError(f"{file} is missing, locked or not a PEM certificate that fits.") from error
