"""Join the members' features into one dataset of the columns that they all have."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from radiogui.analysis.learning.dataset import Dataset
from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.questions import QUESTIONS
from radiogui.io.storage.feature_cache import CachedFeatures, unpack_names


def build_dataset(
    cohort: Cohort,
    method: str,
    rows: dict[int, CachedFeatures],
    failures: dict[int, str],
    required_features: Collection[str] | None,
) -> Dataset:
    column_indices = {
        packed: {name: column for column, name in enumerate(unpack_names(packed))}
        for packed in {row.packed_names for row in rows.values()}
    }
    missing_features = {
        packed: sorted(set(required_features or ()) - indices.keys())
        for packed, indices in column_indices.items()
    }
    for n in [n for n, row in rows.items() if missing_features[row.packed_names]]:
        example = missing_features[rows.pop(n).packed_names][0]
        failures[n] = f"It lacks an image, visit or network behind features such as {example}."
    included_rows = [rows[n] for n in sorted(rows)]
    members = [cohort.members[n] for n in sorted(rows)]
    schemas = {row.packed_names: column_indices[row.packed_names] for row in included_rows}
    first_schema = next(iter(schemas.values()), dict.fromkeys(required_features or ()))
    names = tuple(
        name for name in first_schema if all(name in indices for indices in schemas.values())
    )
    columns = {
        packed: np.array([indices[n] for n in names], int) for packed, indices in schemas.items()
    }
    table = np.empty((len(included_rows), len(names)))
    for n, row in enumerate(included_rows):
        table[n] = row.values[columns[row.packed_names]]
    verdicts = QUESTIONS[cohort.question].verdicts
    return Dataset(
        names,
        table,
        np.array([verdicts.index(member.label) for member in members], int),
        verdicts,
        tuple(member.patient for member in members),
        cohort.question,
        method,
        any(row.synthetic for row in included_rows),
        np.array([row.volume_ml for row in included_rows]),
        tuple(row.scanner for row in included_rows),
        tuple(row.scans for row in included_rows),
        tuple(f"{cohort.members[n].title} is left out. {failures[n]}" for n in sorted(failures)),
        (*cohort.notes, *_list_heterogeneity_notes(members, included_rows, len(names))),
        frozenset(n for n, row in enumerate(included_rows) if not row.synthetic),
    )


def _list_heterogeneity_notes(
    members: Sequence[CohortMember], rows: Sequence[CachedFeatures], shared_count: int
) -> list[str]:
    """Describe members that reduce the shared features or make the cohort synthetic."""

    def format_titles(predicate: Callable[[CachedFeatures], bool]) -> str:
        titles = [member.title for member, row in zip(members, rows, strict=True) if predicate(row)]
        return ", ".join(titles[:5]) + (" and others" if titles[5:] else "")

    notes, max_count = [], max((row.values.size for row in rows), default=0)
    if incomplete_titles := format_titles(lambda row: row.values.size < max_count):
        notes.append(
            f"Only {shared_count:,} of {max_count:,} features are there for every patient: "
            f"an image or a visit is missing, or has a problem, for {incomplete_titles}."
        )
    if not all(row.synthetic for row in rows) and (
        phantoms := format_titles(lambda row: row.synthetic)
    ):
        notes.append(f"The whole cohort counts as synthetic, because of {phantoms}.")
    return notes
