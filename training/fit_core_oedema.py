"""Fit the shipped core-oedema classifiers, with the learning code that every site uses.

    python -m training.fit_core_oedema ../shared/data/tables/gbm-vs-met-an2021.csv

The table is that of An et al., PLOS ONE 2021;16:e0256152. Its masks are the enhancing tumour
(CE), the core (SUM) and the oedema (periT2), and its label 1 is metastasis.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.methods.core_oedema import features
from radiogui.analysis.methods.core_oedema.features import IntensityStatistics, ShapeStatistics
from radiogui.io.directories import get_resource_path
from radiogui.io.storage.classifier_file import write_classifier
from radiogui.io.tables.feature_table import read_features
from radiogui.model.classification.training import TrainingOptions, TrainingResult, train_dataset

OPTIONS = TrainingOptions(
    name="Core and oedema, An 2021",
    permutations=199,
    # At a ratio of 2, 8% of the table's own glioblastomas are called metastases: the most that we
    # accept at another site, with no room to spare.
    min_ratios=(2.0, 3.0),
    source="From the published feature table of An et al., PLOS ONE 2021;16:e0256152.",
    limits=(
        "No independent metastases were available to test this classifier: how often it finds "
        "a metastasis is known only within its training cohort.",
    ),
    notes=(
        "Four rows of the table are left out as failed outlines: on T1c their enhancing tumour "
        "is less than half an IQR brighter than their oedema.",
        "The candidate features were designed after looking at the whole table, which makes "
        "even the nested figures somewhat optimistic.",
        "Outside its cohort it has been tested only on high-grade gliomas.",
    ),
)
RESERVE_OPTIONS = replace(
    OPTIONS,
    name="Core and oedema without T1c, An 2021",
    limits=(
        *OPTIONS.limits,
        "The enhancing part was not known, so T2 contrast was measured over the whole core. "
        "A cystic or necrotic metastasis can then look like a glioblastoma.",
    ),
)


def load_an2021_dataset(path: Path) -> Dataset:
    published = read_features(path, "Label")
    rows, labels, exclusions = [], [], []
    for patient, values, label in zip(
        published.patients, published.table, published.labels, strict=True
    ):
        row = dict(zip(published.names, values, strict=True))
        if not features.is_enhancing(
            _read_signal(row, "CE", "CE"), _read_signal(row, "periT2", "CE")
        ):
            exclusions.append(f"{patient} is left out: its tumour does not enhance.")
            continue
        t2 = (_read_signal(row, mask, "T2") for mask in ("SUM", "periT2", "CE"))
        rows.append(
            features.compute_features(_read_shape(row, "SUM"), _read_shape(row, "periT2"), *t2)
        )
        labels.append(label)
    return Dataset(
        features.FEATURE_NAMES,
        np.array([[row[name] for name in features.FEATURE_NAMES] for row in rows]),
        np.array(labels),
        ("gbm", "met"),
        tuple(map(str, range(len(rows)))),
        "gbm-met",
        "core-oedema",
        volumes_ml=np.exp([row["log_core_volume"] for row in rows]),
        exclusion_reasons=tuple(exclusions),
    )


def _read_signal(row: dict[str, float], mask: str, image: str) -> IntensityStatistics:
    names = ("10Percentile", "Median", "90Percentile", "InterquartileRange")
    return IntensityStatistics(
        *(row[f"{mask}_mask_with_{image}_image_firstorder_{name}"] for name in names)
    )


def _read_shape(row: dict[str, float], mask: str) -> ShapeStatistics:
    names = ("VoxelVolume", "MajorAxisLength", "Elongation", "Flatness")
    volume_mm3, *rest = (row[f"{mask}_mask_with_T2_image_shape_{name}"] for name in names)
    return ShapeStatistics(volume_mm3 / 1000, *rest)


def fit_classifiers(path: Path) -> dict[str, TrainingResult]:
    full = load_an2021_dataset(path)
    columns = [index for index, name in enumerate(full.names) if not name.startswith("enhancing_")]
    core = replace(
        full, names=tuple(full.names[index] for index in columns), table=full.table[:, columns]
    )
    return {
        "core-oedema.classifier": train_dataset(full, "core-oedema", OPTIONS),
        "core-oedema.reserve.classifier": train_dataset(core, "core-oedema", RESERVE_OPTIONS),
    }


if __name__ == "__main__":
    for name, training in fit_classifiers(Path(sys.argv[1])).items():
        write_classifier(training.classifier, get_resource_path("classifiers", name))
        print(f"{name}: AUC {training.classifier.card.performance.auc.text}")
