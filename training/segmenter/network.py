"""Train the seeded segmenter."""

import logging
import time
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from radiogui.analysis.segmentation.network_input import CHANNEL_COUNT
from training.networks.optimisation import apply_muon_step
from training.networks.unet import UNet
from training.segmenter.examples import PreparedTumour, generate_example

WIDTHS = (16, 32, 64, 96)
_BATCH_SHAPES = ((32, 5), (40, 4), (48, 3), (64, 2))  # (side_voxels, batch_size)
_EARLY_PROBABILITIES, _LATE_PROBABILITIES = (0.55, 0.35, 0.07, 0.03), (0.1, 0.45, 0.3, 0.15)
_MEMORY_FORMAT = torch.channels_last_3d


def train_network(tumours: Sequence[PreparedTumour], step_count: int, seed: int = 0) -> UNet:
    """Train a U-Net on windows sampled from ``tumours`` and return it in evaluation mode."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = UNet(CHANNEL_COUNT, 2, WIDTHS).to(memory_format=_MEMORY_FORMAT).train()
    kernels = [p for name, p in network.named_parameters() if p.ndim > 1 and "head" not in name]
    adam_parameters = [p for name, p in network.named_parameters() if p.ndim == 1 or "head" in name]
    adam = torch.optim.AdamW(adam_parameters, betas=(0.9, 0.98), weight_decay=0)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    losses = []
    for step in range(step_count):
        progress = step / step_count
        rate_factor = min((step + 1) / 30, 1, (1 - progress) / 0.7 + 0.01)
        # Small windows converge faster; the larger ones late in training match inference.
        side_voxels, batch_size = _BATCH_SHAPES[
            rng.choice(
                len(_BATCH_SHAPES),
                p=_EARLY_PROBABILITIES if progress < 0.6 else _LATE_PROBABILITIES,
            )
        ]
        batch = [
            generate_example(tumours[n], side_voxels, rng)
            for n in rng.integers(len(tumours), size=batch_size)
        ]
        channels, targets, weights = (
            torch.from_numpy(np.array(values, np.float32)) for values in zip(*batch, strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16):
            log_odds = network(channels.to(torch.bfloat16, memory_format=_MEMORY_FORMAT))
        loss = _compute_loss(log_odds.float().contiguous(), targets, weights)
        network.zero_grad()
        loss.backward()
        adam.param_groups[0]["lr"] = 6e-3 * rate_factor
        adam.step()
        apply_muon_step(kernels, momenta, 0.02 * rate_factor)
        losses.append(loss.item())
        if (step + 1) % 100 == 0:
            logging.info(
                "step %d, loss %.3f, %.0f s", step + 1, np.mean(losses[-100:]), time.process_time()
            )
    return network.eval()


def _compute_loss(
    log_odds: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Return twice the weighted cross-entropy plus the mean soft Dice loss of the windows."""
    cross_entropy = functional.binary_cross_entropy_with_logits(log_odds, targets, weights)
    predicted, expected = log_odds.sigmoid() * weights, targets * weights
    overlap, total = (
        values.sum((2, 3, 4)) for values in (predicted * expected, predicted**2 + expected**2)
    )
    return 2 * cross_entropy + (1 - (2 * overlap + 10) / (total + 10)).mean()
