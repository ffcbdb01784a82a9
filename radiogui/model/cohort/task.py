"""Define the task for one cohort member and its outcome, for local and cluster runs."""

from collections.abc import Callable
from dataclasses import dataclass

from radiogui.core.cohort import CohortMember
from radiogui.core.errors import Cancelled
from radiogui.core.progress import Progress, ignore_progress
from radiogui.model.failures import describe_error

type MemberTask[T] = Callable[[CohortMember, str, Progress], T]
"""Takes a member, the run's ID, and a progress callback that raises on cancellation."""
POLL_INTERVAL_S = 0.1


@dataclass(frozen=True)
class MemberOutcome[T]:
    index: int  # of the member
    value: T | None = None
    failure: str = ""


def run_member_task[T](
    task: MemberTask[T],
    index: int,
    member: CohortMember,
    run_id: str,
    progress: Progress = ignore_progress,
) -> MemberOutcome[T]:
    """Run ``task`` for ``member``, converting any exception to a failure message."""
    try:
        return MemberOutcome(index, task(member, run_id, progress))
    except Cancelled:
        return MemberOutcome(index, failure="Cancelled.")
    except Exception as error:  # noqa: BLE001 - reported as this member's failure
        return MemberOutcome(index, failure=describe_error(error))
