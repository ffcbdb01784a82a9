"""Fail a test that leaves a thread running."""

import threading
import time

import pytest

JOIN_TIMEOUT_S = 10.0  # a cancelled worker runs until its next progress report


@pytest.fixture(autouse=True)
def check_thread_leaks():
    """Fail if a thread started by the test or its function-scoped fixtures outlives them.

    Yield a set to which a test adds the names of library threads that it has no way to stop.
    """
    existing_threads = set(threading.enumerate())
    ignored_names = set()
    yield ignored_names
    deadline = time.monotonic() + JOIN_TIMEOUT_S
    while (
        names := {t.name for t in threading.enumerate() if t not in existing_threads}
        - ignored_names
    ):
        if time.monotonic() > deadline:
            pytest.fail(f"Leaked threads: {sorted(names)}", pytrace=False)
        time.sleep(0.005)
