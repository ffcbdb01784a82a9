"""Time SPAMS' OMP on the arrays in a directory, and save its codes there."""

import sys
import time
from pathlib import Path

import numpy as np
import spams

directory = Path(sys.argv[1])
signals, atoms = (np.load(directory / f"{name}.npy").T for name in ("signals", "atoms"))
for iteration, _ in enumerate(sys.stdin):
    start = time.perf_counter()
    codes = spams.omp(signals, atoms, L=10, numThreads=-1)
    seconds = time.perf_counter() - start
    if iteration == 0:
        np.save(directory / "codes.npy", codes.T.toarray())
    print(seconds)
