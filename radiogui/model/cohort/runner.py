"""Run a task for every cohort member, on local threads or on a Dask cluster."""

import secrets
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import closing

from radiogui.analysis.threads import THREAD_COUNT
from radiogui.core.cohort import CohortMember
from radiogui.core.errors import Cancelled
from radiogui.core.progress import Progress, ignore_progress
from radiogui.model.cohort.cluster import run_on_cluster
from radiogui.model.cohort.members import clear_catalogue_cache
from radiogui.model.cohort.task import POLL_INTERVAL_S, MemberOutcome, MemberTask, run_member_task


def run_for_members[T](
    members: Sequence[CohortMember],
    task: MemberTask[T],
    on_outcome: Callable[[MemberOutcome[T]], object],
    message: str,
    progress: Progress = ignore_progress,
    scheduler: str | None = None,
) -> None:
    """Call ``on_outcome`` on this thread as each member ends. A failure stops no other."""
    run_id = secrets.token_hex(8)
    outcomes = (
        run_on_cluster(members, task, run_id, scheduler)
        if scheduler
        else _run_locally(members, task, run_id)
    )
    completed_count = 0
    with closing(outcomes):
        progress(0, message)
        for outcome in outcomes:  # None on each poll, so that cancellation is checked
            if outcome:
                on_outcome(outcome)
                completed_count += 1
            progress(
                completed_count / len(members), f"{message}: {completed_count} of {len(members)}"
            )


def _run_locally[T](
    members: Sequence[CohortMember], task: MemberTask[T], run_id: str
) -> Generator[MemberOutcome[T] | None]:
    """Run ``task`` on a thread pool, which suffices because the kernels release the GIL."""
    stop = threading.Event()

    def check_cancelled(fraction: float, message: str) -> None:
        if stop.is_set():
            raise Cancelled

    pool = ThreadPoolExecutor(THREAD_COUNT)
    try:
        pending = {
            pool.submit(run_member_task, task, index, member, run_id, check_cancelled)
            for index, member in enumerate(members)
        }
        while pending:
            finished, pending = wait(pending, POLL_INTERVAL_S, FIRST_COMPLETED)
            yield from (future.result() for future in finished)
            yield None
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
        clear_catalogue_cache()
