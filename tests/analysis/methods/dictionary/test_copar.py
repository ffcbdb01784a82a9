import numpy as np
import pytest

from radiogui.analysis.methods.dictionary.copar import CoparLearner

SMALL = CoparLearner(class_atoms=4, shared_atoms=2, rounds=15)


@pytest.fixture(scope="module")
def synthetic_patches():
    """Patterns, and patches that mix one of three class patterns with one of two shared."""
    rng = np.random.default_rng(0)
    patterns = np.linalg.qr(rng.normal(size=(30, 8)))[0].T

    def make_patches(pattern_indices):
        chosen = patterns[np.c_[rng.choice(pattern_indices, 300), rng.choice([6, 7], 300)]]
        mixed = (rng.normal(size=(300, 2, 1)) * chosen).sum(axis=1)
        return (mixed / np.linalg.norm(mixed, axis=1, keepdims=True)).astype(np.float32)

    return patterns, (make_patches([0, 1, 2]), make_patches([3, 4, 5]))


def compute_objective(settings, patches, atoms, codes):
    """Evaluate equations 2 to 4 of the paper, term by term."""
    blocks, total = settings.blocks, 0
    for label, (y, x) in enumerate(zip(patches, codes, strict=True)):
        class_block, other_block, shared_block = blocks[label], blocks[1 - label], blocks[2]
        total += ((y - x @ atoms) ** 2).sum() + settings.sparsity * np.abs(x).sum()
        total += (
            (y - x[:, class_block] @ atoms[class_block] - x[:, shared_block] @ atoms[shared_block])
            ** 2
        ).sum()
        total += (x[:, other_block] ** 2).sum()
    return total + settings.incoherence * compute_coherence(settings, atoms)


def compute_coherence(settings, atoms):
    pairs = [(a, b) for a in settings.blocks for b in settings.blocks if a != b]
    return sum(((atoms[a] @ atoms[b].T) ** 2).sum() for a, b in pairs)


def test_copar_objective_decreases_to_local_minimum(synthetic_patches):
    patches, rng = synthetic_patches[1], np.random.default_rng(1)
    values = []
    for rounds in (1, 3, 10, 300):
        atoms, codes = CoparLearner(4, 2, rounds=rounds).learn_dictionaries(
            patches, np.random.default_rng(0)
        )
        values.append(compute_objective(SMALL, patches, atoms.astype(float), codes))
    assert values == sorted(values, reverse=True)
    assert np.linalg.norm(atoms, axis=1).max() <= 1 + 1e-6
    for _ in range(10):
        perturbed = atoms + rng.normal(0, 1e-3, atoms.shape)
        perturbed /= np.maximum(np.linalg.norm(perturbed, axis=1, keepdims=True), 1)
        assert compute_objective(SMALL, patches, perturbed, codes) > values[-1]
        scaled = [x * (1 + rng.normal(0, 0.01)) for x in codes]
        assert compute_objective(SMALL, patches, atoms.astype(float), scaled) > values[-1] - 1e-3


def test_copar_class_dictionary_spans_only_its_class_patterns(synthetic_patches):
    patterns, patches = synthetic_patches
    atoms, _ = SMALL.learn_dictionaries(patches, np.random.default_rng(0))
    first, second, shared = (np.linalg.norm(atoms[b] @ patterns.T, axis=0) for b in SMALL.blocks)
    assert first[:3].min() > 0.7 and first[3:6].max() ** 2 < 0.1
    assert second[3:6].min() > 0.7 and second[:3].max() ** 2 < 0.1
    assert shared[6:].min() > 0.7


def test_copar_with_large_eta_reduces_coherence(synthetic_patches):
    unpenalised, penalised = (
        compute_coherence(
            SMALL,
            CoparLearner(4, 2, incoherence=eta).learn_dictionaries(
                synthetic_patches[1], np.random.default_rng(0)
            )[0],
        )
        for eta in (0, 50)
    )
    assert penalised < unpenalised / 2
