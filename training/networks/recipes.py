"""The architecture, training examples and loss of each shipped network."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from training.networks import batches
from training.networks.cases import Head
from training.networks.fields import RandomSource

_DICE_SMOOTHING = 30


@dataclass(frozen=True)
class Recipe:
    input_count: int
    output_count: int
    widths: tuple[int, ...]
    batch_shapes: tuple[tuple[int, int], ...]  # window side in voxels, and batch size
    examples_per_head: int
    sample_example: Callable[[Head, int, RandomSource], batches.Example]


RECIPES = {
    "brain": Recipe(1, 1, (8, 16, 32, 48), ((56, 2),), 30, batches.sample_brain_example),
    "detector": Recipe(
        8, 4, (16, 32, 64, 96), ((32, 6), (40, 4), (48, 3)), 44, batches.sample_detection_example
    ),
}


def compute_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Return cross-entropy plus one minus the soft Dice of each example and of the batch."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    predicted = logits.sigmoid()
    overlap, total = (
        (product * weights).sum((2, 3, 4))
        for product in (predicted * targets, predicted.square() + targets.square())
    )
    example_dice = (2 * overlap + _DICE_SMOOTHING) / (total + _DICE_SMOOTHING)
    batch_dice = (2 * overlap.sum(0) + _DICE_SMOOTHING) / (total.sum(0) + _DICE_SMOOTHING)
    return 4 * entropy + 0.7 * (1 - example_dice.mean()) + 0.3 * (1 - batch_dice.mean())
