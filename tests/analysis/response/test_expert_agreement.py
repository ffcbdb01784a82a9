import csv

import pytest

from training.check_response import VOLUME_COLUMNS, assess_courses, measure_agreement


@pytest.mark.parametrize("column", VOLUME_COLUMNS)
def test_rules_by_volume_on_lumiere_give_fewer_false_progressions_than_bare_threshold(data, column):
    with (data / "tables/lumiere-rano.csv").open(newline="", encoding="utf-8") as file:
        studies = list(assess_courses(list(csv.DictReader(file)), column))
    sensitivity, specificity, _ = measure_agreement(studies, "Progression")
    _, bare_specificity, _ = measure_agreement(studies, "Any volume 40% above the nadir")
    assert len(studies) == 373
    assert sensitivity > 0.5
    assert specificity > max(bare_specificity, 0.9)
