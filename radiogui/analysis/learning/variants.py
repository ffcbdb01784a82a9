"""Convert variant names to a learner's parameters and columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from radiogui.core.errors import InputError

Variants = Mapping[str, tuple[str, Any]]
"""Maps a variant's name to the parameter that it sets and its value."""


def parse_variant(variant: str, variants: Variants) -> dict[str, Any]:
    """Return the parameters set by comma-separated names, such as "published,qda"."""
    name_by_parameter: dict[str, str] = {}
    for name in variant.lower().replace(",", " ").split():
        if name not in variants:
            raise InputError(f"This method has no variant '{name}': it has {', '.join(variants)}.")
        previous = name_by_parameter.setdefault(variants[name][0], name)
        if previous != name:
            raise InputError(f"The variants '{previous}' and '{name}' cannot be combined.")
    return dict(variants[name] for name in name_by_parameter.values())


def find_columns_by_name(required: Sequence[str], names: Sequence[str]) -> np.ndarray:
    if missing := [name for name in required if name not in names]:
        raise InputError(f"This variant needs the feature {missing[0]}, which the cohort lacks.")
    return np.array([names.index(name) for name in required])


def find_columns_by_mask(selected: Sequence[bool], description: str) -> np.ndarray:
    if not any(selected):
        raise InputError(f"This variant needs {description}, which the cohort lacks.")
    return np.flatnonzero(selected)
