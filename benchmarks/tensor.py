"""Time a weighted tensor fit to FA and MD against MRtrix3. Both read a NIfTI and write two."""

import subprocess

import nibabel
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.timing import SCRATCH_DIRECTORY, BenchmarkResult, make_timed, time_interleaved
from radiogui.analysis.diffusion.tensor import fit_tensor_maps
from radiogui.core.grid import Grid
from radiogui.core.volume import DiffusionImage, Mask, Volume
from radiogui.io.nifti.image_file import open_nifti, read_volume, write_volume

GRID = Grid.from_spacing((112, 112, 60), 2)
VOXEL_COUNT, DIRECTION_COUNT = 214_000, 32


def _simulate_diffusion() -> tuple[DiffusionImage, Mask]:
    """Simulate prolate tensors in random directions, with Rician noise at an SNR of 40."""
    rng = np.random.default_rng(0)
    radius = np.linalg.norm(np.indices(GRID.shape).T / GRID.shape - 0.5, axis=-1).T
    brain = radius <= np.sort(radius, axis=None)[VOXEL_COUNT]
    count = int(brain.sum())
    directions = np.vstack([np.zeros(3), Rotation.random(DIRECTION_COUNT, 1).apply([0, 0, 1])])
    b_values = np.array([0.0] + [1000.0] * DIRECTION_COUNT)
    cos_squared = (Rotation.random(count, 2).apply([0, 0, 1]) @ directions.T) ** 2
    radial, excess = rng.uniform(3e-4, 9e-4, (count, 1)), rng.uniform(0, 1e-3, (count, 1))
    clean = 1000 * np.exp(-b_values * (radial + excess * cos_squared))
    data = np.zeros((*GRID.shape, DIRECTION_COUNT + 1), np.float32, order="F")
    data[brain] = np.hypot(clean + rng.normal(0, 25, clean.shape), rng.normal(0, 25, clean.shape))
    return DiffusionImage(data, GRID, b_values, directions), Mask(brain, GRID)


def run() -> list[BenchmarkResult]:
    directory = SCRATCH_DIRECTORY / "tensor"
    directory.mkdir(parents=True, exist_ok=True)
    diffusion, brain = _simulate_diffusion()
    nibabel.save(
        nibabel.Nifti1Image(diffusion.data, np.diag([-2, -2, 2, 1])), directory / "dwi.nii"
    )
    write_volume(brain, directory / "mask.nii")
    table = np.column_stack([diffusion.directions * (-1, -1, 1), diffusion.b_values])
    np.savetxt(directory / "gradients.b", table)

    def run_radiogui() -> None:
        data = open_nifti(directory / "dwi.nii").read_volumes(
            list(range(DIRECTION_COUNT + 1)), range(GRID.shape[2])
        )
        mask = Mask(read_volume(directory / "mask.nii").data > 0, GRID)
        series = DiffusionImage(data, GRID, diffusion.b_values, diffusion.directions)
        fa, md, _ = fit_tensor_maps(series, mask)
        write_volume(fa, directory / "our_fa.nii")
        write_volume(md, directory / "our_md.nii")

    def run_peer() -> None:
        for command in (
            "dwi2tensor dwi.nii tensor.nii -grad gradients.b -iter 0",
            "tensor2metric tensor.nii -fa fa.nii -adc md.nii",
        ):
            options = ["-mask", "mask.nii", "-quiet", "-force"]
            subprocess.run([*command.split(), *options], cwd=directory, check=True)

    def compute_correlation(name: str) -> float:
        maps: list[Volume] = [
            read_volume(directory / f"{prefix}{name}.nii") for prefix in ("our_", "")
        ]
        return float(np.corrcoef([volume.data[brain.data] for volume in maps])[0, 1])

    ours_s, peer_s = time_interleaved(make_timed(run_radiogui), make_timed(run_peer), repeats=11)
    fa_r, md_r = compute_correlation("fa"), compute_correlation("md")
    assert min(fa_r, md_r) > 0.99, (fa_r, md_r)
    job = "Tensor (WLS) to FA and MD, 214,000 voxels x 33"
    return [
        BenchmarkResult(
            job, ours_s, "MRtrix3", peer_s, 2, f"r = {fa_r:.4f} for FA, {md_r:.4f} for MD"
        )
    ]
