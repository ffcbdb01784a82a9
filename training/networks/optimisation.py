"""The training loop, which can be stopped and resumed."""

import logging
import time
from collections import deque
from pathlib import Path

import torch
from torch import Tensor

from training.networks.heads import HeadSimulator
from training.networks.recipes import Recipe, compute_loss
from training.networks.unet import UNet

_LAYOUT = torch.channels_last_3d
_WARMUP_STEP_COUNT = 20
_CHECKPOINT_INTERVAL_S = 30


def load_checkpoint(recipe: Recipe, path: Path) -> tuple[UNet, int, float]:
    """Return the network, its step count and its training time in seconds; new if no file."""
    network = UNet(recipe.input_count, recipe.output_count, recipe.widths)
    if not path.exists():
        return network, 0, 0.0
    checkpoint = torch.load(path, "cpu", weights_only=True)
    network.load_state_dict(checkpoint["weights"])
    return network, checkpoint["step_count"], checkpoint["elapsed_s"]


def train_network(
    recipe: Recipe, simulator: HeadSimulator, checkpoint_path: Path, duration_s: float
) -> None:
    """Train until the checkpoint's total training time is `duration_s`.

    The learning rate falls to zero at `duration_s`, so a longer duration continues a finished run.
    """
    random, device = simulator.random, simulator.random.device
    network, first_step, previous_s = load_checkpoint(recipe, checkpoint_path)
    # Batches on a CPU are too small for steady statistics, so pretrained ones stay fixed.
    is_pretrained = first_step > 0 and not network.stem[1].num_batches_tracked
    network.to(device, memory_format=_LAYOUT).train(not is_pretrained)
    max_rate = 0.35 if is_pretrained else 1
    parameters = dict(network.named_parameters())
    kernels = [p for name, p in parameters.items() if p.ndim > 1 and "head" not in name]
    others = [p for name, p in parameters.items() if p.ndim == 1 or "head" in name]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    on_gpu = device.type == "cuda"
    heads = deque([simulator.simulate()], maxlen=32 if on_gpu else 4)
    losses, example_count, step = [], 0, first_step
    start_time = time.monotonic() - previous_s
    elapsed_s = saved_s = previous_s
    while elapsed_s < duration_s:
        side, batch_size = random.draw_item(recipe.batch_shapes)
        example_count += batch_size
        if example_count >= recipe.examples_per_head or len(heads) < heads.maxlen // 2:
            heads.append(simulator.simulate())
            example_count %= recipe.examples_per_head
        examples = [
            recipe.sample_example(random.draw_item(heads), side, random) for _ in range(batch_size)
        ]
        inputs, targets, weights = (torch.stack(parts) for parts in zip(*examples, strict=True))
        with torch.autocast(device.type, torch.bfloat16, enabled=on_gpu):
            logits = network(inputs.contiguous(memory_format=_LAYOUT))
        loss = compute_loss(logits.float().contiguous(), targets, weights)
        network.zero_grad()
        loss.backward()
        step += 1
        warmup = (step - first_step) / _WARMUP_STEP_COUNT
        rate = max_rate * min(warmup, 1, (1 - elapsed_s / duration_s) / 0.8 + 0.005)
        adam.param_groups[0]["lr"] = 4e-3 * rate
        adam.step()
        apply_muon_step(kernels, momenta, 0.012 * rate)
        losses.append(loss.detach())
        elapsed_s = time.monotonic() - start_time
        if elapsed_s > min(saved_s + _CHECKPOINT_INTERVAL_S, duration_s):
            mean_loss = torch.stack(losses).mean()
            if not mean_loss.isfinite():
                raise FloatingPointError(f"The loss is {mean_loss} at step {step}.")
            logging.info(
                "%s: step %d, %.0f s, loss %.4f", checkpoint_path.stem, step, elapsed_s, mean_loss
            )
            state = {"weights": network.state_dict(), "step_count": step, "elapsed_s": elapsed_s}
            torch.save(state, checkpoint_path.with_suffix(".partial"))
            checkpoint_path.with_suffix(".partial").replace(checkpoint_path)
            losses, saved_s = [], elapsed_s


@torch.no_grad()
def apply_muon_step(kernels: list[Tensor], momenta: list[Tensor], rate: float) -> None:
    """Apply Muon (Jordan et al. 2024): Nesterov momentum, orthogonalised by Newton-Schulz."""
    for kernel, momentum in zip(kernels, momenta, strict=True):
        momentum.lerp_(kernel.grad, 0.08)
        x = kernel.grad.lerp(momentum, 0.92).flatten(1)
        x = (x / (x.norm() + 1e-7)).to(torch.bfloat16 if x.is_cuda else torch.float32)
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(
                x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
            )
        kernel.mul_(1 - 0.03 * rate).sub_(x.view(kernel.shape), alpha=rate)
