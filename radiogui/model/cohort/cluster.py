"""Run a task for each cohort member on a Dask cluster."""

import time
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError

from radiogui import __version__
from radiogui.core.cohort import CohortMember
from radiogui.core.errors import InputError
from radiogui.model.cohort.task import POLL_INTERVAL_S, MemberOutcome, MemberTask, run_member_task

WORKER_TIMEOUT_S = 60  # for a cluster that has no workers
_CONNECT_TIMEOUT_S = 10
_RESUME_HINT = "Run it again: features that were finished are kept."


def _run_on_worker[T](
    version: str, task: MemberTask[T], index: int, member: CohortMember, run_id: str
) -> MemberOutcome[T]:
    if version != __version__:
        return MemberOutcome(index, failure=f"A worker has radiogui {__version__}, not {version}.")
    return run_member_task(task, index, member, run_id)


def run_on_cluster[T](
    members: Sequence[CohortMember], task: MemberTask[T], run_id: str, address: str
) -> Generator[MemberOutcome[T] | None]:
    """Yield each outcome, and None on each poll. Dask reschedules a dead worker's tasks."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install radiogui[cluster].") from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        pending = {
            index: client.submit(
                _run_on_worker,
                __version__,
                task,
                index,
                member,
                run_id,
                key=f"radiogui-{run_id}-{index}",
            )
            for index, member in enumerate(members)
        }
        last_worker_time = time.monotonic()
        while pending:
            try:
                for index in [index for index, future in pending.items() if future.done()]:
                    try:
                        outcome = pending[index].result(_CONNECT_TIMEOUT_S)
                    except TimeoutError:  # its worker died holding the result
                        continue
                    except KilledWorker:
                        outcome = MemberOutcome(
                            index, failure="Every worker that tried this patient died."
                        )
                    del pending[index]
                    yield outcome
                if client.status == "running" and client.nthreads():
                    last_worker_time = time.monotonic()
            except (OSError, CancelledError) as error:
                raise InputError(
                    f"The Dask scheduler at {address} was lost. {_RESUME_HINT}"
                ) from error
            except ImportError as error:
                raise InputError(f"The cluster at {address} lacks {error.name}.") from error
            if time.monotonic() - last_worker_time > WORKER_TIMEOUT_S:
                raise InputError(f"The Dask cluster at {address} has no workers. {_RESUME_HINT}")
            yield None
            time.sleep(POLL_INTERVAL_S)
