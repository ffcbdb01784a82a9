"""Train the shipped segmenter, or cross-validate its training. Needs the `train` extra.

python -m training.segmenter train ../shared/data/tumours
python -m training.segmenter validate ../shared/data/tumours --keep folds
"""

import argparse
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from radiogui.io.atomic_write import make_directory, write_atomically
from radiogui.io.networks.segmenter import BUNDLED_MODEL_PATH, load_segmenter
from training.networks.export import export_onnx
from training.segmenter.examples import prepare_tumour
from training.segmenter.network import train_network
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import evaluate_tumour

STEP_COUNT, FOLD_STEP_COUNT, FOLD_COUNT = 6000, 1600, 3


def train_and_export(directories: list[Path], step_count: int, path: Path) -> None:
    """Train on the patient ``directories`` and write the ONNX model to ``path``."""
    network = train_network(
        [prepare_tumour(read_tumour(directory)) for directory in directories], step_count
    )
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(export_onnx(network))


def cross_validate(directories: list[Path], step_count: int, model_directory: Path) -> None:
    """Print a Markdown table of cross-validated scores for each condition.

    A held-out patient is excluded from training, also as background for simulated lesions.
    Fold models that already exist in ``model_directory`` are reused.
    """
    scores_by_condition = defaultdict(list)
    for fold in range(FOLD_COUNT):
        held_out, path = (
            directories[fold::FOLD_COUNT],
            make_directory(model_directory) / f"fold-{fold}-{step_count}.onnx",
        )
        if not path.exists():
            train_and_export(
                [directory for directory in directories if directory not in held_out],
                step_count,
                path,
            )
        for directory in held_out:
            for condition, score in evaluate_tumour(read_tumour(directory), load_segmenter(path)):
                logging.info("%s, %s: %.3f", directory.name, condition, score)
                scores_by_condition[condition].append(score)
    print("| Condition | n | Median | 10th percentile | Least | Most |\n|---|---|---|---|---|---|")
    for condition, values in scores_by_condition.items():
        cells = " | ".join(f"{x:.2f}" for x in np.percentile(values, [50, 10, 0, 100]))
        print(f"| {condition} | {len(values)} | {cells} |")


def main() -> None:
    parser = argparse.ArgumentParser("python -m training.segmenter", description=__doc__)
    parser.add_argument("job", choices=["train", "validate"])
    parser.add_argument("tumours", type=Path, help="a directory for each patient, as in BraTS")
    parser.add_argument(
        "--steps", type=int, help=f"default: {STEP_COUNT}, or {FOLD_STEP_COUNT} for a fold"
    )
    parser.add_argument("--out", type=Path, default=BUNDLED_MODEL_PATH)
    parser.add_argument(
        "--keep", type=Path, default=Path("folds"), help="directory that caches the folds' networks"
    )
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.set_num_threads(1)  # makes training deterministic
    directories = sorted(directory for directory in args.tumours.iterdir() if directory.is_dir())
    if args.job == "train":
        train_and_export(directories, args.steps or STEP_COUNT, args.out)
    else:
        cross_validate(directories, args.steps or FOLD_STEP_COUNT, args.keep)


main()
