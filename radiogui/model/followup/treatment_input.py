"""Parse the treatments entered in the GUI."""

from collections.abc import Sequence

from radiogui.core.errors import InputError
from radiogui.core.history import Therapy, Treatment, parse_dose_mg
from radiogui.io.tables.dates import parse_treatment_date
from radiogui.io.tables.history import detect_date_order


def parse_treatments(rows: Sequence[tuple[Therapy, str, str, str, str]]) -> tuple[Treatment, ...]:
    """Parse rows of therapy, start, end, detail and dose. Raises `InputError` for a bad cell."""
    day_first = detect_date_order(text for row in rows for text in row[1:3])
    treatments = []
    for therapy, *dates, detail, dose in rows:
        try:
            start, end = (
                parse_treatment_date(t.strip(), day_first) if t.strip() else None for t in dates
            )
        except InputError as error:
            raise InputError(f"{therapy.capitalize()}: {error}") from error
        dose_mg = parse_dose_mg(dose)
        treatments.append(Treatment.from_user_input(therapy, start, end, detail.strip(), dose_mg))
    return tuple(treatments)
