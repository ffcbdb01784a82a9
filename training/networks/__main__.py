"""Prepare data for the shipped networks, train one, or export it. Needs the `train` extra.

python -m training.networks prepare gliomas heads --out prepared --hold-out patient04 patient20
python -m training.networks train brain prepared/train --checkpoint brain.pt --seconds 750
python -m training.networks train detector prepared/train --checkpoint detector.pt --seconds 2400
    --segmenter resources/segmenter.onnx
python -m training.networks export detector --checkpoint detector.pt --out resources/detector.onnx
python -m training.networks simulate prepared/test --out simulated
"""

import argparse
import logging
import time
from pathlib import Path

import torch

from training.networks.cases import Case
from training.networks.dataset import assign_split, read_case, write_case
from training.networks.export import export_onnx
from training.networks.fields import RandomSource
from training.networks.heads import HeadSimulator
from training.networks.optimisation import load_checkpoint, train_network
from training.networks.recipes import RECIPES
from training.networks.transfer import write_initial_checkpoint
from training.networks.validation_heads import write_validation_heads


def prepare_cases(args: argparse.Namespace) -> None:
    for directory in sorted(d for source in args.sources for d in source.iterdir() if d.is_dir()):
        is_held_out = directory.name.startswith(tuple(args.hold_out))
        output_directory = args.out / ("test" if is_held_out else assign_split(directory.name))
        output_directory.mkdir(parents=True, exist_ok=True)
        write_case(output_directory / f"{directory.name}.npz", *read_case(directory))


def build_simulator(directory: Path, seed: int) -> HeadSimulator:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    cases = [Case(path, device) for path in sorted(directory.glob("*.npz"))]
    if not cases:
        raise SystemExit(f"{directory} has no prepared cases.")
    torch.manual_seed(seed)
    return HeadSimulator(cases, RandomSource(seed, device))


def run_training(args: argparse.Namespace) -> None:
    torch.backends.cudnn.benchmark = True
    if args.segmenter and not args.checkpoint.exists():
        write_initial_checkpoint(args.segmenter, args.checkpoint)
    simulator = build_simulator(args.cases, time.time_ns())  # a resumed run draws new examples
    train_network(RECIPES[args.network], simulator, args.checkpoint, args.seconds)


def run_export(args: argparse.Namespace) -> None:
    network, step_count, _ = load_checkpoint(RECIPES[args.network], args.checkpoint)
    if not step_count:
        raise SystemExit(f"{args.checkpoint} does not exist.")
    args.out.write_bytes(export_onnx(network.eval()))


def run_simulation(args: argparse.Namespace) -> None:
    write_validation_heads(build_simulator(args.cases, 0), args.out)


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m training.networks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(required=True)
    prepare = commands.add_parser("prepare", help="convert cases and split them by patient")
    prepare.add_argument("sources", type=Path, nargs="+", help="directories in BraTS layout")
    prepare.add_argument("--hold-out", nargs="+", default=[], help="prefixes of further test cases")
    train = commands.add_parser("train", help="train a network, resuming from its checkpoint")
    export = commands.add_parser("export", help="write a checkpoint as ONNX")
    simulate = commands.add_parser("simulate", help="write whole heads for validation")
    for command in (train, export):
        command.add_argument("network", choices=RECIPES)
        command.add_argument("--checkpoint", type=Path, required=True)
    for command in (train, simulate):
        command.add_argument("cases", type=Path, help="a directory of prepared cases")
    for command in (prepare, export, simulate):
        command.add_argument("--out", type=Path, required=True)
    train.add_argument("--seconds", type=float, required=True, help="total training time")
    train.add_argument("--segmenter", type=Path, help="ONNX file that initialises the detector")
    prepare.set_defaults(run=prepare_cases)
    train.set_defaults(run=run_training)
    export.set_defaults(run=run_export)
    simulate.set_defaults(run=run_simulation)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    args.run(args)


if __name__ == "__main__":
    main()
