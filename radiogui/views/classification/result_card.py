"""Show what supports one method's result, with its technical details behind a toggle."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from radiogui.core.questions import INDETERMINATE
from radiogui.core.results import Evidence, Measurement, Result
from radiogui.model.classification.answers import split_technical_details
from radiogui.model.classification.classification import get_method_title
from radiogui.views.theme import set_style_class
from radiogui.views.widgets.plain_text import create_button, create_label
from radiogui.views.widgets.plot import PictureView, PlotView
from radiogui.views.widgets.subscription import DebounceTimer


class ResultCard(QFrame):
    def __init__(
        self,
        result: Result,
        expanded: bool,
        open_training: Callable[[], object],
        open_weights: Callable[[], object],
    ) -> None:
        super().__init__()
        set_style_class(self, "card")
        self.result = result
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(10, 8, 10, 10)
        self._column.setSpacing(4)
        self._add_widget(create_label(get_method_title(result.method), "heading"))
        if result.evidence is Evidence.NONE:
            status = result.evidence.label if result.measurements else "Not run"
            self._add_widget(create_label(status, "muted"))
        self._reason_label = create_label(_get_supporting_text(result))
        self._superseded_label = create_label(style_class="banner")
        self._train_button = create_button("Train a classifier…", open_training)
        self._weights_button = create_button("Network weights…", open_weights)
        self._add_widget(self._reason_label)
        self._add_widget(self._superseded_label)
        button_row = QHBoxLayout()
        self._column.addLayout(button_row)
        button_row.addWidget(self._train_button)
        button_row.addWidget(self._weights_button)
        self.set_update_status(superseded=False, lacks_weights=False)
        # A plot takes tens of milliseconds to build, so add one per event loop iteration.
        self._detail_timer = DebounceTimer(self, self._add_next_detail, 5)
        clinical, self._technical = split_technical_details(result)
        self._detail_factories = _list_detail_factories(clinical)
        self._technical_widgets: list[QWidget] = []
        if self._technical.plots or self._technical.measurements:
            self._detail_factories.append(self._create_technical_toggle)
        self._details_button = create_button("Show the details", self._expand_details)
        self._add_widget(self._details_button)
        if expanded or not self._detail_factories:
            self._expand_details()

    def set_update_status(self, superseded: bool, lacks_weights: bool) -> None:
        """Show the actions that would improve the result.

        Hide the "no classifier" reason once a classifier exists.
        """
        untrained = self.result.evidence is Evidence.NONE and bool(self.result.measurements)
        self._superseded_label.setText(
            "This method now has a classifier. Classify again to use it."
            if untrained
            else "This is from a classifier that is no longer in use. Classify again."
        )
        self._superseded_label.setVisible(superseded)
        self._reason_label.setHidden((superseded and untrained) or not self._reason_label.text())
        self._train_button.setVisible(untrained and not superseded)
        self._weights_button.setVisible(lacks_weights)

    def _add_widget(self, widget: QWidget) -> None:
        self._column.addWidget(widget)

    def _expand_details(self) -> None:
        self._details_button.hide()
        self._detail_timer()

    def _add_next_detail(self) -> None:
        if self._detail_factories:
            self._add_widget(self._detail_factories.pop(0)())
            self._detail_timer()

    def _create_technical_toggle(self) -> QWidget:
        toggle = QCheckBox("Show the technical details")
        toggle.toggled.connect(self._set_technical_details_visible)
        return toggle

    def _set_technical_details_visible(self, visible: bool) -> None:
        if not self._technical_widgets:
            self._technical_widgets = [PlotView(plot) for plot in self._technical.plots]
            if measurements := self._technical.measurements:
                self._technical_widgets.append(_create_measurement_table("Features", measurements))
            for widget in self._technical_widgets:
                self._add_widget(widget)
        for widget in self._technical_widgets:
            widget.setVisible(visible)


def _get_supporting_text(result: Result) -> str:
    """Return whichever of the reason and the probability the answer's table leaves out."""
    if result.probability and result.verdict == INDETERMINATE:
        return result.probability.text
    return result.reason if result.probability or result.evidence is Evidence.NONE else ""


def _list_detail_factories(result: Result) -> list[Callable[[], QWidget]]:
    plots: list[Callable[[], QWidget]] = [partial(PlotView, plot) for plot in result.plots]
    factories = plots[:1]
    if result.measurements:
        factories.append(partial(_create_measurement_table, "Measurements", result.measurements))
    if result.caveats:
        factories.append(partial(_create_text_section, "Bear in mind", result.caveats))
    if provenance := result.provenance:
        name = ", version ".join(filter(None, (provenance.name, provenance.version)))
        lines = name, provenance.cohort, provenance.performance
        factories.append(partial(_create_text_section, "Evidence", lines))
    return factories + plots[1:] + [partial(PictureView, picture) for picture in result.pictures]


def _create_measurement_table(heading: str, measurements: tuple[Measurement, ...]) -> QWidget:
    table = QWidget()
    grid = QGridLayout(table)
    grid.setContentsMargins(0, 6, 0, 0)
    grid.setVerticalSpacing(2)
    grid.setColumnStretch(0, 1)
    grid.addWidget(create_label(heading, "heading"), 0, 0, 1, 2)
    for row, measurement in enumerate(measurements, 1):
        grid.addWidget(create_label(measurement.label, "muted"), row, 0)
        grid.addWidget(
            create_label(measurement.text, wrap=False), row, 1, Qt.AlignmentFlag.AlignRight
        )
    return table


def _create_text_section(heading: str, lines: tuple[str, ...]) -> QWidget:
    section = QWidget()
    column = QVBoxLayout(section)
    column.setContentsMargins(0, 6, 0, 0)
    column.setSpacing(4)
    column.addWidget(create_label(heading, "heading"))
    for line in filter(None, lines):
        column.addWidget(create_label(line, "muted"))
    return section
