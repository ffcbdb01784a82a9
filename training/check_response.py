"""Compare the response rules, by volume, with an expert's RANO ratings. Nothing is fitted.

    python -m training.check_response ../shared/data/tables/lumiere-rano.csv [--disagreements]

The table is from LUMIERE (Suter et al., Sci Data 2022;9:768). It has each study's total enhancing
volume from two automatic tools, so the disease is entered as one sphere of that volume. It has no
treatment dates: surgery precedes each postoperative study, and radiotherapy is assumed to run from
week 4 to week 10, as in the Stupp protocol.
"""

import argparse
import csv
import datetime as dt
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from sklearn.metrics import cohen_kappa_score, recall_score

from radiogui.analysis.response.baseline import propose_baseline
from radiogui.analysis.response.comparison import StudyMeasurements, choose_targets
from radiogui.analysis.response.criteria import RANO_2_VOLUME
from radiogui.analysis.response.rano import ResponseProposal, propose_category
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.response import LesionSize, ResponseCategory

VOLUME_COLUMNS = ("hdglio_enhancing_ml", "deepbratumia_enhancing_ml")
_RATINGS = ("PD", "SD", "PR", "CR")
_RADIOTHERAPY_WEEKS = (4, 10)
_WEEK_ZERO = dt.date(2000, 1, 3)
_LESION = "disease"

Row = dict[str, str]


@dataclass(frozen=True)
class RatedStudy:
    row: Row
    volumes_ml: tuple[float, ...]  # from the baseline to this study
    proposal: ResponseProposal

    @property
    def is_rated_progression(self) -> bool:
        return self.row["rating"] == "PD"


PROGRESSION_TESTS: dict[str, Callable[[RatedStudy], bool]] = {
    "Progression": lambda study: study.proposal.category is ResponseCategory.PROGRESSION,
    "Progression or Equivocal growth": lambda study: (
        study.proposal.category in (ResponseCategory.PROGRESSION, ResponseCategory.EQUIVOCAL)
    ),
    "Any volume 40% above the nadir": lambda study: (
        study.volumes_ml[-1] > 1.4 * min(study.volumes_ml)
    ),
}


def assess_courses(rows: Sequence[Row], volume_column: str) -> Iterator[RatedStudy]:
    """Propose a category for each rated follow-up in ``rows``, from the studies up to it."""
    for _, patient_rows in groupby(rows, lambda row: row["patient"]):
        course = [row for row in patient_rows if row["same_week_duplicate"] != "1"]
        history = _build_history(course)
        measured = [row for row in course if row[volume_column] and row["rating"] != "Pre-Op"]
        studies = [_build_study(row, float(row[volume_column])) for row in measured]
        for index, row in enumerate(measured):
            if row["rating"] in _RATINGS:
                start, _ = propose_baseline([s.date for s in studies[: index + 1]], history)
                scans = studies[start : index + 1]
                targets = choose_targets(RANO_2_VOLUME, scans[0], {})
                yield RatedStudy(
                    row,
                    tuple(scan.sizes[_LESION].volume_ml for scan in scans),
                    propose_category(RANO_2_VOLUME, scans, targets, history, {_LESION: _LESION}),
                )


def _get_date(row: Row) -> dt.date:
    return _WEEK_ZERO + dt.timedelta(weeks=int(row["week"]))


def _build_history(course: Sequence[Row]) -> History:
    operated = (row for row in course if row["rating"].startswith("Post-Op"))
    surgeries = [Treatment(Therapy.SURGERY, _get_date(row) - dt.timedelta(1)) for row in operated]
    start, end = (_WEEK_ZERO + dt.timedelta(weeks=week) for week in _RADIOTHERAPY_WEEKS)
    return History(
        Tumour.GLIOMA,
        treatments=(*surgeries, Treatment(Therapy.RADIOTHERAPY, start, end)),
        never_given=(Therapy.RADIOSURGERY,),
    )


def _build_study(row: Row, volume_ml: float) -> StudyMeasurements:
    diameter_mm = math.cbrt(6000 * volume_ml / math.pi)
    size = LesionSize(diameter_mm, diameter_mm, volume_ml, math.ceil(diameter_mm), 1, volume_ml)
    return StudyMeasurements(row["visit"], _get_date(row), {_LESION: size})


def measure_agreement(studies: Sequence[RatedStudy], test_name: str) -> tuple[float, float, float]:
    """Return the sensitivity, specificity and Cohen's kappa of one of ``PROGRESSION_TESTS``."""
    rated = [study.is_rated_progression for study in studies]
    proposed = list(map(PROGRESSION_TESTS[test_name], studies))
    sensitivity, specificity = recall_score(rated, proposed, labels=[True, False], average=None)
    return sensitivity, specificity, cohen_kappa_score(rated, proposed)


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the response rules with an expert.")
    parser.add_argument("table", type=Path)
    parser.add_argument("--disagreements", action="store_true", help="list each with its rationale")
    arguments = parser.parse_args()
    with arguments.table.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for column in VOLUME_COLUMNS:
        studies = list(assess_courses(rows, column))
        print(f"{column}, {len(studies)} studies: sensitivity, specificity, kappa")
        for name in PROGRESSION_TESTS:
            print(f"  {name:32}", *(f"{value:.2f}" for value in measure_agreement(studies, name)))
        counts = Counter((s.proposal.category, s.row["rating"]) for s in studies)
        for category in ResponseCategory:
            if any(counts[category, rating] for rating in _RATINGS):
                print(f"  {category:32}", *(f"{r} {counts[category, r]:3}" for r in _RATINGS))
        for study in studies if arguments.disagreements else ():
            if study.is_rated_progression != PROGRESSION_TESTS["Progression"](study):
                fields = (study.row[key] for key in ("patient", "visit", "rating", "rationale"))
                volumes = " ".join(f"{volume_ml:.2f}" for volume_ml in study.volumes_ml)
                print(*fields, study.proposal.category, volumes, sep=" | ")


if __name__ == "__main__":
    main()
