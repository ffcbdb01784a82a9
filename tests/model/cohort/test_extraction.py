import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from distributed import LocalCluster

from radiogui.analysis.learning.patient_groups import group_rows
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.errors import Cancelled, InputError
from radiogui.model.cohort import cluster as cohort_cluster
from radiogui.model.cohort.extraction import extract_cohort
from tests.cancellation import make_cancelling_progress
from tests.model.small_cohort import write_core, write_image, write_patients, write_table

DASK_EXECUTOR_THREAD = "Dask-Offload_0"  # global; runs until the process exits


@pytest.fixture
def extracted_voxel_counts(monkeypatch):
    """Record the voxel count of each core that the shape method extracts from."""
    volumes, shape = [], METHODS["shape"]

    def extract(method_input, request):
        volumes.append(method_input.current.rois["core"].voxel_count)
        return shape.extract_features(method_input, request)

    monkeypatch.setitem(METHODS, "shape", replace(shape, extract_features=extract))
    return volumes


def extract_shapes(table, **options):
    return extract_cohort(table, "shape", "gbm-met", **options)


def get_max_areas(dataset):
    return dataset.table[:, dataset.names.index("area.max")].tolist()


def test_extract_cohort_preserves_row_order_and_lists_failures(tmp_path):
    rows = write_patients(tmp_path, 8)
    rows[1]["path"] = "gone"
    rows[2]["label"] = ""
    rows[4]["core"] = ""
    rows[5]["radiotherapy"] = "yes"
    (tmp_path / "core6.nii.gz").write_bytes(b"not an image")
    dataset = extract_shapes(write_table(tmp_path, rows))
    assert dataset.patients == ("P0", "P3", "P7")
    assert get_max_areas(dataset) == [100, 130, 170]
    assert dataset.labels.tolist() == [0, 1, 1]
    assert dataset.volumes_ml == pytest.approx([1.2, 1.56, 2.04])
    causes = {1: "gone", 2: "no label", 4: "Core ROI", 5: "radiotherapy", 6: "core6"}
    for reason, (n, message) in zip(dataset.exclusion_reasons, causes.items(), strict=True):
        assert reason.startswith(f"P{n} (row {n + 2}) is left out")
        assert message in reason


def test_extract_cohort_recomputes_only_changed_rows(tmp_path, home, extracted_voxel_counts):
    first = tmp_path / "first"
    first.mkdir()
    rows = write_patients(first, 4)
    extract_shapes(write_table(first, rows))
    moved, extracted_voxel_counts[:] = first.rename(tmp_path / "moved"), []
    rows[0] |= {"patient": "Renamed", "label": "met"}
    assert extract_shapes(write_table(moved, rows)).labels.tolist() == [1, 1, 0, 1]
    assert not extracted_voxel_counts
    write_core(moved / "core1.nii.gz", 30)
    write_image(moved / "p2", 99)
    assert get_max_areas(extract_shapes(moved / "cohort.csv")) == [100, 300, 120, 130]
    assert sorted(extracted_voxel_counts) == [720, 1800]
    for file in (home / "features" / "shape").iterdir():
        file.write_bytes(file.read_bytes()[:-9] + b"damaged!!")
    assert get_max_areas(extract_shapes(moved / "cohort.csv")) == [100, 300, 120, 130]


def test_extract_cohort_ignores_features_cached_by_release_0_1(
    tmp_path, home, extracted_voxel_counts
):
    table = write_table(tmp_path, write_patients(tmp_path, 2))
    extract_shapes(table)
    for file in list((home / "features" / "shape").iterdir()):
        file.rename(file.with_suffix(".v1"))
    extract_shapes(table)
    assert sorted(extracted_voxel_counts) == [600, 600, 660, 660]


def test_extract_cohort_after_cancellation_resumes(tmp_path, extracted_voxel_counts):
    table = write_table(tmp_path, write_patients(tmp_path, 12))
    with pytest.raises(Cancelled):
        extract_shapes(table, progress=make_cancelling_progress(0.25))
    extracted_voxel_counts.clear()
    assert get_max_areas(extract_shapes(table)) == list(range(100, 220, 10))
    assert len(extracted_voxel_counts) == 9


def test_extract_cohort_groups_same_scan_under_two_names(tmp_path):
    rows = write_patients(tmp_path, 4)
    shutil.copy(tmp_path / "p0" / "t1c.nii.gz", tmp_path / "p2")
    groups, warnings = group_rows(extract_shapes(write_table(tmp_path, rows)))
    assert groups[0] == groups[2] != groups[1]
    assert "P0 and P2" in warnings[0]


def test_extract_cohort_with_one_phantom_is_synthetic(tmp_path):
    table = write_table(tmp_path, write_patients(tmp_path, 2))
    assert not extract_shapes(table).synthetic
    write_image(tmp_path / "p1", 1, synthetic=True)
    dataset = extract_shapes(table)
    assert dataset.synthetic and dataset.real_rows == {0}
    assert "because of P1" in dataset.notes[0]


def test_extract_cohort_with_missing_required_column_excludes_rows(tmp_path):
    dataset = extract_shapes(
        write_table(tmp_path, write_patients(tmp_path, 2)), required_features=["area.max", "other"]
    )
    assert dataset.table.shape == (0, 2)
    assert "such as other" in dataset.exclusion_reasons[0]


def test_extract_cohort_with_unmatched_numbered_masks_excludes_row(tmp_path):
    write_patients(tmp_path, 3)
    for n in range(3):
        shutil.copytree(tmp_path / f"p{n}", tmp_path / "serial" / f"2024-0{n + 1}-01")
    row = {"patient": "S", "path": "serial", "label": "gbm", "core_1": "core0.nii.gz"}
    rows = [row | {"core_2": "core1.nii.gz", "core_3": last} for last in ("core2.nii.gz", "")]
    dataset = extract_shapes(write_table(tmp_path, [*rows, rows[1] | {"study": "2024-02-01"}]))
    assert get_max_areas(dataset) == [120, 110]
    assert "cannot be matched" in dataset.exclusion_reasons[0]


STALLING_WORKER = """
import time
from radiogui.model.cohort import cluster, task
calls = []
def run_or_stall(*arguments):
    calls.append(arguments)
    time.sleep(20 * (len(calls) > 3))
    return task.run_member_task(*arguments)  # not via cluster: Dask runs this script twice
cluster.run_member_task = run_or_stall
"""


def test_extract_cohort_after_worker_loss_returns_every_row(tmp_path, check_thread_leaks):
    check_thread_leaks.add(DASK_EXECUTOR_THREAD)
    table = write_table(tmp_path, write_patients(tmp_path, 16))
    with LocalCluster(n_workers=0, dashboard_address=None, host="127.0.0.1") as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", "--no-dashboard", "--host=127.0.0.1"]
        (tmp_path / "stall.py").write_text(STALLING_WORKER)
        workers = [
            subprocess.Popen(
                [*command, "--preload", tmp_path / "stall.py"], stderr=subprocess.DEVNULL
            )
        ]
        unfinished = []

        def replace_worker(fraction, message):
            if fraction and len(workers) == 1:
                workers[0].kill()
                states = [task.state for task in list(cluster.scheduler.tasks.values())]
                unfinished.extend(state for state in states if state != "memory")
                workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))

        try:
            dataset = extract_shapes(table, progress=replace_worker, scheduler=address)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert unfinished
    assert (get_max_areas(dataset), dataset.exclusion_reasons) == (list(range(100, 260, 10)), ())


def test_extract_cohort_with_empty_or_lost_cluster_raises(
    tmp_path, monkeypatch, check_thread_leaks
):
    # A Client that fails to connect raises from its constructor, and leaves its loop running.
    check_thread_leaks.update({DASK_EXECUTOR_THREAD, "IO loop"})
    monkeypatch.setattr(cohort_cluster, "WORKER_TIMEOUT_S", 0.2)
    monkeypatch.setattr(cohort_cluster, "_CONNECT_TIMEOUT_S", 1)
    table = write_table(tmp_path, write_patients(tmp_path, 1))
    with LocalCluster(n_workers=0, dashboard_address=None, host="127.0.0.1") as cluster:
        address = cluster.scheduler_address
        with pytest.raises(InputError, match="has no workers"):
            extract_shapes(table, scheduler=address)
        monkeypatch.setattr(cohort_cluster, "WORKER_TIMEOUT_S", 60)
        calls = []

        def close_cluster(fraction, message):
            calls.append(message)
            if len(calls) == 2:
                cluster.close()

        with pytest.raises(InputError, match="was lost"):
            extract_shapes(table, progress=close_cluster, scheduler=address)
    with pytest.raises(InputError, match="No Dask scheduler"):
        extract_shapes(table, scheduler=address)
