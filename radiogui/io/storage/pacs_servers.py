"""Read and write the saved list of PACS servers."""

from collections.abc import Sequence
from pathlib import Path

from radiogui.core.pacs import PacsServer
from radiogui.io.directories import get_user_directory
from radiogui.io.storage.versioned_json import JsonFormat

_FORMAT = JsonFormat[Sequence[PacsServer]](
    "version", 1, "servers", tuple[PacsServer, ...], "repair or remove it"
)


def _get_servers_path() -> Path:
    return get_user_directory("pacs") / "servers.json"


def read_servers() -> list[PacsServer]:
    return list(_FORMAT.read_file(_get_servers_path()) or ())


def write_servers(servers: Sequence[PacsServer]) -> None:
    read_servers()  # a newer or damaged file is never overwritten
    _FORMAT.write_file(_get_servers_path(), servers)
