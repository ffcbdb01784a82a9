"""Prompt for paths without a nested event loop, during which the case could change."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

PathCallback = Callable[[Path], object]

_TABLE_FILTER = "Tables (*.csv *.tsv *.txt *.xlsx *.xlsm *.gz);;All files (*)"


def prompt_for_directory(parent: QWidget, title: str, on_selected: PathCallback) -> None:
    dialog = _create_dialog(parent, title, on_selected, "")
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.open()


def prompt_for_file(
    parent: QWidget, title: str, on_selected: PathCallback, name_filter: str = ""
) -> None:
    """Prompt for an existing file. ``name_filter`` is like "Tables (*.csv *.xlsx)"."""
    dialog = _create_dialog(parent, title, on_selected, name_filter)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.open()


def prompt_for_table(parent: QWidget, title: str, on_selected: PathCallback) -> None:
    """Prompt for an existing cohort or feature table."""
    prompt_for_file(parent, title, on_selected, _TABLE_FILTER)


def prompt_for_save_path(
    parent: QWidget, title: str, on_selected: PathCallback, default_name: str, name_filter: str = ""
) -> None:
    """Prompt for an output path. The suffix of ``default_name`` is the default suffix."""
    dialog = _create_dialog(parent, title, on_selected, name_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(default_name).suffix)
    dialog.selectFile(default_name)
    dialog.open()


def _create_dialog(
    parent: QWidget, title: str, on_selected: PathCallback, name_filter: str
) -> QFileDialog:
    dialog = QFileDialog(parent, title, filter=name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda path: on_selected(Path(path)))
    return dialog
