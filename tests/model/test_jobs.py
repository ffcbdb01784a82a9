import queue
import threading

import pytest

from radiogui.model.jobs import JobRunner


@pytest.fixture
def callback_queue():
    return queue.Queue()


def wait_until_idle(jobs, callback_queue):
    while not jobs.idle:
        callback_queue.get(timeout=20)()


def test_job_delivers_result_on_calling_thread_and_failure_by_signal(callback_queue):
    jobs, results, failures = JobRunner(callback_queue.put), [], []
    jobs.failed.connect(failures.append)
    jobs.submit("", lambda _: 7, lambda value: results.append((value, threading.current_thread())))
    jobs.submit("", lambda _: 1 / 0, results.append)
    wait_until_idle(jobs, callback_queue)
    assert results == [(7, threading.current_thread())]
    assert [type(failure) for failure in failures] == [ZeroDivisionError]


def test_cancelled_or_replaced_job_delivers_no_result(callback_queue):
    jobs, results = JobRunner(callback_queue.put), []

    def run_forever(progress):
        while True:
            progress(0.5, "")

    finished = jobs.submit("", lambda _: "finished", results.append)
    finished.finished.wait()
    jobs.cancel(finished)
    jobs.submit("", run_forever, results.append, key="fill")
    jobs.submit("", lambda _: "latest", results.append, key="fill")
    wait_until_idle(jobs, callback_queue)
    assert results == ["latest"]
