"""Cache extracted features on disk, keyed by a digest of all their inputs."""

import hashlib
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from radiogui.io.atomic_write import make_directory, write_atomically
from radiogui.io.directories import get_user_directory

# Part of each file's name, so that another version is never read or overwritten. Increment it when
# the format changes, or when a step that all methods share, such as registration, changes values.
CACHE_VERSION = 2
MAX_CACHE_BYTES = 4 * 10**9  # per method; the least recently used entries are evicted


class CachedFeatures(msgspec.Struct, frozen=True):
    """One lesion's features. The names stay packed: most patients of a cohort share them."""

    packed_names: bytes = msgspec.field(name="packed_names")
    packed_values: bytes = msgspec.field(name="packed_values")
    volume_ml: float = msgspec.field(name="volume_ml")  # of the core; NaN if there is none
    scanner: str = msgspec.field(name="scanner")
    scans: tuple[str, ...] = msgspec.field(name="scans")
    synthetic: bool = msgspec.field(name="synthetic")

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.packed_values, "<f8")


def pack_features(names: tuple[str, ...], values: np.ndarray) -> tuple[bytes, bytes]:
    return zlib.compress("\n".join(names).encode(), 1), np.asarray(values, "<f8").tobytes()


def unpack_names(packed: bytes) -> list[str]:
    return zlib.decompress(packed).decode().split("\n")


class FeatureCache:
    def __init__(self, method: str) -> None:
        self._directory = make_directory(get_user_directory("features") / method)

    def list_keys(self) -> frozenset[str]:
        return frozenset(file.stem for file in self._directory.glob(f"*.v{CACHE_VERSION}"))

    def read_features(self, key: str) -> CachedFeatures | None:
        """Return the entry for ``key``; None if it is absent or corrupt."""
        try:
            content = self._get_entry_path(key).read_bytes()
            self._get_entry_path(key).touch()
        except OSError:
            return None
        if hashlib.sha256(content[32:]).digest() != content[:32]:
            return None
        return msgspec.msgpack.decode(content[32:], type=CachedFeatures)

    def write_features(self, key: str, features: CachedFeatures) -> None:
        content = msgspec.msgpack.encode(features)
        with write_atomically(self._get_entry_path(key)) as temporary_path:
            temporary_path.write_bytes(hashlib.sha256(content).digest() + content)

    def evict_entries(self) -> None:
        with suppress(OSError):  # another process may be evicting too
            files = {file: file.stat() for file in self._directory.glob("*.v[0-9]*")}
            total_bytes = 0
            for file in sorted(files, key=lambda file: -files[file].st_mtime):
                total_bytes += files[file].st_size
                if total_bytes > MAX_CACHE_BYTES:
                    file.unlink()

    def _get_entry_path(self, key: str) -> Path:
        return self._directory / f"{key}.v{CACHE_VERSION}"
