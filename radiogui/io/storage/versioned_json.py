"""Read and write small versioned JSON files. A newer or damaged file is not modified."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from radiogui.core.errors import StorageError
from radiogui.io.atomic_write import write_atomically
from radiogui.io.storage.schema import DECODE_ERRORS, deserialize, serialize


@dataclass(frozen=True)
class JsonFormat[T]:
    """A JSON object with two keys: the format's version and its content."""

    version_key: str
    version: int
    content_key: str
    content_type: Any  # the type `T`
    remedy: str  # what the user can do about a damaged file

    def read_file(self, file: Path) -> T | None:
        """Return the content of ``file``, or None if it does not exist.

        Raises `StorageError` if it is unreadable, damaged or of a newer version.
        """
        try:
            document = msgspec.json.decode(file.read_bytes(), type=dict)
            if document[self.version_key] > self.version:
                raise StorageError(f"{file} was saved by a newer radiogui, and is left as it is.")
            content: T = deserialize(document[self.content_key], self.content_type)
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"Cannot read {file}: {error.strerror}.") from error
        except DECODE_ERRORS as error:
            raise StorageError(f"{file} is damaged; {self.remedy}.") from error
        return content

    def write_file(self, file: Path, content: T) -> None:
        """Replace ``file`` atomically. Raises `StorageError`."""
        document = {self.version_key: self.version, self.content_key: serialize(content)}
        with write_atomically(file) as temporary_path:
            temporary_path.write_bytes(msgspec.json.format(msgspec.json.encode(document)))
