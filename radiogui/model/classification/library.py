"""Manage the installed classifiers and the selection for each panel.

A method has separate selections for real and synthetic patients, so a classifier trained on
phantoms never replaces the one used for real patients.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from radiogui.analysis.learning.card_sheets import build_card_sheet
from radiogui.analysis.learning.classifier import Classifier
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.card import CLASSIFIER_SUFFIX, ModelCard, SummarySheet
from radiogui.core.errors import InputError, StorageError
from radiogui.io.directories import get_resource_path, get_user_directory
from radiogui.io.storage.classifier_choices import read_choices, write_choice
from radiogui.io.storage.classifier_file import (
    compute_classifier_digest,
    read_classifier,
    write_classifier,
)

_FALLBACK_SUFFIX = ".reserve"  # used when a shipped classifier's inputs are missing


@dataclass(frozen=True)
class LibraryEntry:
    path: Path
    shipped: bool
    classifier: Classifier | None  # None if the file cannot be read
    problem: str = ""  # why it is unreadable, or incompatible with every panel
    in_use: bool = False

    @property
    def is_fallback(self) -> bool:
        return self.shipped and self.path.stem.endswith(_FALLBACK_SUFFIX)

    def require_classifier(self) -> Classifier:
        """Return the classifier. Raise `InputError` if its file is missing or unreadable."""
        if self.classifier is None:
            raise InputError(f"{self.problem} Choose or import another in the classifier library.")
        return self.classifier


def find_classifier(method: str, question: str, synthetic_patient: bool) -> Classifier | None:
    """Return the selected classifier, else the shipped one; synthetic only for a phantom.

    Raises ``InputError`` if its file is damaged or missing, rather than substituting another.
    """
    selections = read_choices()
    synthetic_flags = [False, True] if synthetic_patient else [False]
    if _make_selection_key(method, question, True) in selections:
        synthetic_flags.reverse()
    for synthetic in synthetic_flags:
        key = _make_selection_key(method, question, synthetic)
        shipped_path = get_resource_path(
            "classifiers", f"{method}{'.synthetic' if synthetic else ''}{CLASSIFIER_SUFFIX}"
        )
        if key in selections:
            classifier = _require_classifier(
                get_user_directory("classifiers") / Path(selections[key]).name
            )
        elif shipped_path.exists():
            fallback_path = shipped_path.with_suffix(_FALLBACK_SUFFIX + CLASSIFIER_SUFFIX)
            classifier = replace(
                _require_classifier(shipped_path),
                fallback=_require_classifier(fallback_path) if fallback_path.exists() else None,
            )
        else:
            continue
        if _get_card_selection_key(classifier.card) == key:
            return classifier
    return None


def _require_classifier(path: Path) -> Classifier:
    return _load_entry(path).require_classifier()


def list_entries() -> list[LibraryEntry]:
    """List the shipped classifiers, then the user's."""
    selections = read_choices()
    user_entries = [
        _load_entry(path)
        for path in sorted(get_user_directory("classifiers").glob(f"[!.]*{CLASSIFIER_SUFFIX}"))
    ]

    def is_in_use(entry: LibraryEntry) -> bool:
        if entry.classifier is None or entry.problem:
            return False
        choice = selections.get(_get_card_selection_key(entry.classifier.card))
        return choice is None if entry.shipped else choice == entry.path.name

    return [
        replace(entry, in_use=is_in_use(entry)) for entry in _list_shipped_entries() + user_entries
    ]


def add_classifier(classifier: Classifier) -> LibraryEntry:
    """Store and select ``classifier``. One no better than chance never replaces another."""
    directory, card = get_user_directory("classifiers"), classifier.card
    path = directory / f"{compute_classifier_digest(classifier)[:16]}{CLASSIFIER_SUFFIX}"
    read_choices()  # raises for a newer library format before anything is written
    write_classifier(classifier, path)
    entry = _load_entry(path)
    if entry.problem:
        return entry
    active_cards = (e.classifier.card for e in list_entries() if e.in_use and e.classifier)
    if card.better_than_chance or _get_card_selection_key(card) not in map(
        _get_card_selection_key, active_cards
    ):
        return select_entry(entry)
    return entry


def load_classifier_file(path: Path) -> Classifier:
    """Read the classifier at `path` without adding it. Raise `InputError` if it is invalid."""
    return read_classifier(path)


def import_classifier(path: Path) -> LibraryEntry:
    return add_classifier(read_classifier(path))


def export_classifier(entry: LibraryEntry, path: Path) -> None:
    write_classifier(read_classifier(entry.path), path)


def export_card(entry: LibraryEntry, path: Path) -> None:
    export_sheet(describe_classifier(read_classifier(entry.path)), path)


def describe_classifier(classifier: Classifier) -> SummarySheet:
    return build_card_sheet(classifier, check_panel_compatibility(classifier.card))


def export_sheet(sheet: SummarySheet, path: Path) -> None:
    from radiogui.report.card import write_card

    write_card(sheet, path)


def select_entry(entry: LibraryEntry) -> LibraryEntry:
    if entry.classifier is None or entry.problem:
        raise InputError(entry.problem)
    write_choice(
        _get_card_selection_key(entry.classifier.card), None if entry.shipped else entry.path.name
    )
    return replace(entry, in_use=True)


def remove_entry(entry: LibraryEntry) -> None:
    """Delete the file of ``entry``. Its panel reverts to the shipped classifier, if any."""
    if entry.shipped:
        raise InputError("A classifier that came with radiogui cannot be removed.")
    for key, name in read_choices().items():
        if name == entry.path.name:
            write_choice(key, None)
    try:
        entry.path.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Cannot remove {entry.path}: {error.strerror}.") from error


def check_panel_compatibility(card: ModelCard) -> str:
    """Return why no panel can use the classifier of ``card``, or "" if one can."""
    method = METHODS.get(card.method)
    if method is None:
        return "No panel can use this classifier: its columns are not the features of a method."
    if card.question not in method.questions:
        return (
            f"No panel can use this classifier: its labels, {' and '.join(card.classes)}, do not "
            f"name the diagnoses that {method.name} tells apart."
        )
    if card.method_revision != method.revision:
        return "No panel can use this classifier: its features are now computed differently."
    return ""


def _make_selection_key(method: str, question: str, synthetic: bool) -> str:
    return f"{question} {method} {'synthetic' if synthetic else 'real'}"


def _get_card_selection_key(card: ModelCard) -> str:
    return _make_selection_key(card.method, card.question, card.synthetic)


def _list_shipped_entries() -> list[LibraryEntry]:
    paths = sorted(get_resource_path("classifiers").glob(f"*{CLASSIFIER_SUFFIX}"))
    return [replace(_load_entry(path), shipped=True) for path in paths]


def _load_entry(path: Path) -> LibraryEntry:
    try:
        status = path.stat()
    except OSError:
        return LibraryEntry(path, False, None, f"{path.name} is missing.")
    return _read_entry_cached(path, status.st_mtime_ns, status.st_size)


@lru_cache(64)
def _read_entry_cached(path: Path, modified_ns: int, size: int) -> LibraryEntry:
    try:
        classifier = read_classifier(path)
    except InputError as error:
        return LibraryEntry(path, False, None, str(error))
    return LibraryEntry(path, False, classifier, check_panel_compatibility(classifier.card))
