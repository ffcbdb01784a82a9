"""Show the active tool's hint and options below the tool bar."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QAbstractButton,
    QCheckBox,
    QDoubleSpinBox,
    QFrame,
    QHBoxLayout,
    QSizePolicy,
    QSlider,
    QToolButton,
)

from radiogui.model.tools.tool import (
    ChoiceOption,
    CommandOption,
    NumberOption,
    SwatchOption,
    ToggleOption,
    ToolOption,
)
from radiogui.model.tools.toolbox import Toolbox
from radiogui.views import theme
from radiogui.views.widgets.plain_text import (
    clear_layout,
    create_button,
    create_label,
    format_tooltip,
    set_disabled_reason,
)

_SLIDER_STEPS = 200


class OptionsBar(QFrame):
    def __init__(self, toolbox: Toolbox, on_value_entered: Callable[[], object]) -> None:
        """Create the bar. ``on_value_entered`` returns the focus to the views."""
        super().__init__()
        self._toolbox, self._on_value_entered = toolbox, on_value_entered
        self._built_options: Sequence[ToolOption] = ()
        self._options: Sequence[ToolOption] = ()
        self._refresh_callbacks: list[Callable[[], object]] = []
        self.hint = create_label()
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._controls = QHBoxLayout()
        self._controls.setSpacing(5)
        row = QHBoxLayout(self)
        row.setContentsMargins(9, 0, 6, 0)
        row.addWidget(self.hint, 1)
        row.addLayout(self._controls)
        self.setFixedHeight(38)  # fixed, so that changing tool does not resize the views
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        theme.set_style_class(self, "bar")

    def refresh(self) -> None:
        viewer, tool = self._toolbox.viewer, self._toolbox.active
        self.hint.setText(
            viewer.notice or self._toolbox.get_disabled_reason(tool) or tool.get_hint()
        )
        self.hint.setToolTip(format_tooltip(self.hint.text()))
        theme.set_style_class(self.hint, "warning" if viewer.notice else "")
        options = list(tool.get_options())
        if tool is self._toolbox.window_tool and any(pane.overlay for pane in viewer.panes):
            options.append(
                NumberOption("Overlay", viewer.display, "overlay_opacity", 0, 100, "%", scale=100)
            )
        # Ignore enabled state, so that a change to it does not rebuild a slider during a drag.
        signature = [replace(o, blocked="") if isinstance(o, CommandOption) else o for o in options]
        self._options = options
        if signature != self._built_options:
            self._built_options, self._refresh_callbacks = signature, []
            clear_layout(self._controls)
            for index, option in enumerate(options):
                self._add_option(index, option)
        for callback in self._refresh_callbacks:
            callback()

    def _set_option(
        self, option: NumberOption | ToggleOption | ChoiceOption | SwatchOption, value: object
    ) -> None:
        setattr(option.owner, option.name, value)
        self._toolbox.run_and_notify(self._toolbox.active.on_option_changed)

    def _add_option(self, index: int, option: ToolOption) -> None:
        match option:
            case NumberOption():
                self._add_number(option)
            case ToggleOption():
                box = QCheckBox(option.text)
                self._add_button(box, lambda: self._set_option(option, box.isChecked()))
                self._refresh_callbacks.append(lambda: box.setChecked(_get_option_value(option)))
            case ChoiceOption():
                for text, value in option.values:
                    self._add_choice(option, text, value)
            case SwatchOption():
                row = QHBoxLayout()
                row.setSpacing(0)
                self._controls.addLayout(row)
                for number, rgb in enumerate(option.colours, 1):
                    row.addWidget(self._create_swatch(option, number, QColor(*rgb)))
            case CommandOption():
                command_button = create_button(
                    option.text,
                    lambda: self._toolbox.run_and_notify(option.callback),
                    option.primary,
                )
                command_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
                self._controls.addWidget(command_button)
                self._refresh_callbacks.append(
                    lambda: set_disabled_reason(
                        command_button, getattr(self._options[index], "blocked", "")
                    )
                )

    def _add_button(self, widget: QAbstractButton, on_clicked: Callable[[], object]) -> None:
        widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        widget.clicked.connect(lambda: on_clicked())
        self._controls.addWidget(widget)

    def _add_choice(self, option: ChoiceOption, text: str, value: object) -> None:
        choice = QToolButton()
        choice.setText(text)
        choice.setCheckable(True)
        self._add_button(choice, lambda: self._set_option(option, value))
        self._refresh_callbacks.append(
            lambda: choice.setChecked(_get_option_value(option) == value)
        )

    def _create_swatch(self, option: SwatchOption, number: int, colour: QColor) -> QAbstractButton:
        swatch = _SwatchButton(number, colour)
        swatch.clicked.connect(
            lambda: self._set_option(option, _get_option_value(option) ^ {number})
        )
        self._refresh_callbacks.append(
            lambda: swatch.setChecked(number in _get_option_value(option))
        )
        return swatch

    def _add_number(self, option: NumberOption) -> None:
        if option.text:
            self._controls.addWidget(create_label(option.text, "muted", wrap=False))
        step = (option.high - option.low) / _SLIDER_STEPS
        slider, field = QSlider(Qt.Orientation.Horizontal, self), QDoubleSpinBox()
        slider.setRange(0, _SLIDER_STEPS)
        slider.setFixedWidth(100)
        slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        slider.setVisible(option.slider)
        slider.valueChanged.connect(lambda position: field.setValue(option.low + position * step))
        field.setDecimals(option.decimals)
        field.setRange(option.low, option.high)
        field.setSingleStep(10**-option.decimals)
        field.setSuffix(f" {option.unit}".rstrip())
        field.setAccessibleName(option.text or option.name)
        field.setKeyboardTracking(False)
        field.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        field.setFixedWidth(60)
        field.valueChanged.connect(lambda value: self._set_option(option, value / option.scale))
        field.lineEdit().returnPressed.connect(lambda: self._on_value_entered())
        self._controls.addWidget(slider)
        self._controls.addWidget(field)

        def refresh_controls() -> None:
            value = _get_option_value(option) * option.scale
            with QSignalBlocker(slider), QSignalBlocker(field):
                if (
                    abs(field.value() - value) > field.singleStep() / 2
                ):  # do not overwrite text being typed
                    field.setValue(value)
                if not slider.isSliderDown():
                    slider.setValue(round((value - option.low) / step))

        self._refresh_callbacks.append(refresh_controls)


class _SwatchButton(QAbstractButton):
    def __init__(self, number: int, colour: QColor) -> None:
        super().__init__()
        self._colour = colour
        self.setText(str(number))
        self.setCheckable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFixedSize(QSize(18, 24))
        self.setToolTip(
            format_tooltip(f"Segment {number}: click to add it to the fill, or to drop it")
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setBrush(self._colour)
            painter.setPen(QPen(QColor(theme.BRIGHT), 2) if self.isChecked() else Qt.PenStyle.NoPen)
            inset = 1 if self.isChecked() else 5
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1.5, inset, -1.5, -inset), 3, 3)


def _get_option_value(option: NumberOption | ToggleOption | ChoiceOption | SwatchOption) -> Any:
    return getattr(option.owner, option.name)
