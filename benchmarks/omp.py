"""Time orthogonal matching pursuit against SPAMS. Both take float64 and may use every core."""

from pathlib import Path

import numpy as np

from benchmarks.timing import (
    SCRATCH_DIRECTORY,
    BenchmarkResult,
    ensure_peer_python,
    make_timed,
    start_peer_process,
    time_interleaved,
)
from radiogui.analysis.methods.dictionary.omp import compute_sparse_codes


def run() -> list[BenchmarkResult]:
    rng = np.random.default_rng(0)
    signals, atoms = rng.normal(size=(20_000, 507)), rng.normal(size=(110, 507))
    signals /= np.linalg.norm(signals, axis=1, keepdims=True)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    directory = SCRATCH_DIRECTORY / "omp"
    directory.mkdir(parents=True, exist_ok=True)
    np.save(directory / "signals.npy", signals)
    np.save(directory / "atoms.npy", atoms)

    def run_radiogui() -> np.ndarray:
        # SPAMS picks atoms by the order-recursive rule, which costs more than the classic one.
        return compute_sparse_codes(signals, atoms, 10, order_recursive=True)

    python = ensure_peer_python("spams", ["spams-bin", "scipy"])
    with start_peer_process(
        python, Path(__file__).parent / "peers" / "spams_omp.py", directory
    ) as peer:
        ours_s, peer_s = time_interleaved(make_timed(run_radiogui), peer, repeats=9)
    match_fraction = np.mean(
        np.abs(run_radiogui() - np.load(directory / "codes.npy")).max(axis=1) < 1e-5
    )
    assert match_fraction > 0.999, match_fraction
    job = "OMP, 20,000 patches of 507, 110 atoms, 10 non-zeros"
    return [
        BenchmarkResult(
            job, ours_s, "SPAMS", peer_s, 2, f"{match_fraction:.2%} of codes within 1e-5"
        )
    ]
