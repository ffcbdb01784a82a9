"""Read the summary that ``radiogui batch`` writes."""

import csv


def read_summary(output_directory):
    with (output_directory / "results.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
