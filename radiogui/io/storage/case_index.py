"""An index of the saved cases, so that finding a patient's case does not read them all.

Each entry is an empty file named DIGEST.CASE, which needs no lock and cannot be half written.
An entry only nominates a candidate. A case without entries is indexed by the next search.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from radiogui.io.directories import get_user_directory


def get_cases_directory() -> Path:
    return get_user_directory("cases")


def add_terms(case_file: Path, terms: Iterable[str]) -> None:
    """Index ``case_file`` under each of ``terms``. Raises `OSError`."""
    directory = _get_index_directory()
    for term in terms:
        (directory / f"{_hash_term(term)}.{case_file.stem}").touch(0o600)


def remove_terms(case_file: Path) -> None:
    """Remove every entry for ``case_file``. Raises `OSError`."""
    for entry in list(_get_index_directory().glob(f"*.{case_file.stem}")):
        entry.unlink()


def search_index(terms: Iterable[str]) -> tuple[set[Path], set[Path]]:
    """Return the case files indexed under any of ``terms``, and those not indexed at all.

    Raises `OSError`.
    """
    directory, digests = get_cases_directory(), set(map(_hash_term, terms))
    # Names are kept as strings: a Path for each of many thousand entries is too slow.
    entries = [entry.name.partition(".") for entry in os.scandir(_get_index_directory())]
    names = {entry.name for entry in os.scandir(directory) if entry.name.endswith(".case")}
    matches = names & {f"{stem}.case" for digest, _, stem in entries if digest in digests}
    unindexed = names - {f"{stem}.case" for _, _, stem in entries}
    return {directory / name for name in matches}, {directory / name for name in unindexed}


def _get_index_directory() -> Path:
    return get_user_directory("case-index")


def _hash_term(term: str) -> str:
    return hashlib.sha256(term.encode(errors="surrogatepass")).hexdigest()[:24]
