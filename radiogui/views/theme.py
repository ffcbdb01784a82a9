"""Define the application's dark theme, in which the images are the brightest element.

Widgets set no inline styles. They call ``set_style_class(widget, "primary")``.
"""

from functools import cache
from typing import Literal

from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from radiogui.core.method_input import RoiKind
from radiogui.core.plots import Tone
from radiogui.model.viewer.icons import get_icon_path

IMAGE_BACKGROUND = "#000000"
WINDOW = "#14171c"
PANEL = "#1b1f26"  # cards, lists and plots
RAISED = "#272d37"  # buttons
HOVER = "#333b48"
FIELD = "#0f1216"
BORDER = "#303743"
TEXT = "#d9dee6"
MUTED = "#939dac"
DISABLED = "#5c6573"
ACCENT = "#5aa9e6"
SELECTED = "#24435e"
PRIMARY = "#2b72ad"
SUCCESS = "#6cc497"
WARNING = "#e8b559"
WARNING_BACKGROUND = "#332b1a"
ERROR = "#f08578"

# Colours drawn over the images.
BRIGHT = "#ffffff"
CAPTION = "#aab3c0"
MEASURE = "#8fd0ff"

TONE_COLOURS: dict[Tone, str] = {
    "first": "#f0985a",
    "second": "#5aa9e6",
    "third": "#6cc497",
    "patient": "#ffffff",
    "muted": "#6f7988",
}
ROI_COLOURS = {
    RoiKind.CORE: "#ff7a59",
    RoiKind.ENHANCING: "#ffd84d",
    RoiKind.WHOLE: "#4fd1b5",
    RoiKind.CAVITY: "#a99bff",
}

StyleClass = Literal[
    "",
    "primary",  # a panel's main button
    "compact",  # a button within a row of figures
    "card",  # a QFrame
    "bar",  # a QFrame that runs along an edge
    "rule",  # a QFrame one pixel wide, between groups
    "banner",  # a QFrame or QLabel that shows a warning
    "title",
    "heading",
    "muted",
    "good",
    "warning",
    "error",
]


def apply_theme(app: QApplication) -> None:
    app.setStyle("Fusion")
    font = app.font()
    font.setPixelSize(12)
    app.setFont(font)
    app.setPalette(_build_palette())
    app.setStyleSheet(_build_style_sheet())


def set_style_class(widget: QWidget, style_class: StyleClass) -> None:
    if widget.property("look") != style_class:
        widget.setProperty("look", style_class)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


@cache
def load_icon(name: str, colour: str = TEXT) -> QIcon:
    """Render an SVG from resources/icons, for device pixel ratios up to 4."""
    svg = get_icon_path(name).read_bytes()
    result = QIcon()
    for mode, mode_colour in ((QIcon.Mode.Normal, colour), (QIcon.Mode.Disabled, DISABLED)):
        renderer = QSvgRenderer(QByteArray(svg.replace(b"currentColor", mode_colour.encode())))
        for size_px in (20, 40, 80):
            pixmap = QPixmap(size_px, size_px)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter, QRectF(0, 0, size_px, size_px))
            result.addPixmap(pixmap, mode)
    return result


def _build_palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(WINDOW))
    for name, colour in {
        role.Base: FIELD,
        role.AlternateBase: PANEL,
        role.ToolTipBase: RAISED,
        role.ToolTipText: TEXT,
        role.PlaceholderText: DISABLED,
        role.Highlight: PRIMARY,
        role.HighlightedText: "#ffffff",
        role.Accent: ACCENT,
        role.Link: ACCENT,
    }.items():
        palette.setColor(name, QColor(colour))
    for name in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(name, QColor(TEXT))
        palette.setColor(QPalette.ColorGroup.Disabled, name, QColor(DISABLED))
    return palette


def _build_style_sheet() -> str:
    down, up, tick = (f'url("{get_icon_path(name).as_posix()}")' for name in ("down", "up", "tick"))
    return f"""
    QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {BORDER}; padding: 4px; }}
    QMenuBar, QStatusBar {{ background: {WINDOW}; }}
    QStatusBar {{ color: {MUTED}; border-top: 1px solid {BORDER}; }}
    QStatusBar::item {{ border: none; }}
    QMenuBar::item {{ padding: 4px 9px; background: transparent; }}
    QMenuBar::item:selected, QMenu::item:selected {{ background: {SELECTED}; }}
    QMenu {{ background: {PANEL}; border: 1px solid {BORDER}; padding: 4px; }}
    QMenu::item {{ padding: 5px 18px 5px 10px; border-radius: 3px; }}
    QMenu::item:disabled {{ color: {DISABLED}; }}
    QMenu::separator {{ height: 1px; background: {BORDER}; margin: 4px 6px; }}
    QMenu::indicator {{ width: 14px; height: 14px; left: 4px; }}
    QMenu::indicator:checked {{ image: {tick}; }}
    QToolBar {{ background: {WINDOW}; border: none; spacing: 2px; padding: 3px; }}
    QToolBar::separator {{ width: 1px; background: {BORDER}; margin: 5px 4px; }}
    QSplitter::handle, QFrame[look="rule"] {{ background: {BORDER}; }}
    QScrollArea {{ border: none; }}

    QPushButton {{
        background: {RAISED}; border: 1px solid {BORDER}; border-radius: 4px; padding: 4px 12px;
    }}
    QToolButton {{ border: 1px solid transparent; border-radius: 4px; padding: 2px; }}
    QToolButton::menu-indicator {{ image: none; }}
    QPushButton:hover, QToolButton:hover {{ background: {HOVER}; }}
    QPushButton:focus {{ border-color: {ACCENT}; }}
    QPushButton:pressed, QPushButton:checked, QToolButton:pressed, QToolButton:checked {{
        background: {SELECTED}; border-color: {PRIMARY};
    }}
    QPushButton[look="primary"] {{
        background: {PRIMARY}; border-color: {PRIMARY}; color: white; font-weight: 600;
    }}
    QPushButton[look="primary"]:hover, QPushButton[look="primary"]:focus {{
        border-color: {ACCENT};
    }}
    QPushButton[look="compact"] {{ padding: 0 8px; }}
    QPushButton:disabled, QPushButton[look="primary"]:disabled {{
        background: {PANEL}; border-color: {BORDER}; color: {DISABLED};
    }}

    QLineEdit, QPlainTextEdit, QTextEdit, QAbstractSpinBox, QComboBox {{
        background: {FIELD}; border: 1px solid {BORDER}; border-radius: 4px; padding: 3px 6px;
    }}
    QLineEdit:focus, QPlainTextEdit:focus, QTextEdit:focus, QAbstractSpinBox:focus,
    QComboBox:focus {{ border-color: {ACCENT}; }}
    QAbstractSpinBox {{ padding-right: 0; }}
    QComboBox {{ combobox-popup: 0; }}
    QComboBox::drop-down, QDateEdit::drop-down {{ border: none; width: 18px; }}
    QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ border: none; width: 16px; }}
    QComboBox::down-arrow, QAbstractSpinBox::down-arrow {{
        image: {down}; width: 11px; height: 11px;
    }}
    QAbstractSpinBox::up-arrow {{ image: {up}; width: 11px; height: 11px; }}
    QCheckBox::indicator, QRadioButton::indicator, QAbstractItemView::indicator {{
        width: 13px; height: 13px; background: {FIELD}; border: 1px solid {DISABLED};
        border-radius: 3px;
    }}
    QRadioButton::indicator {{ border-radius: 7px; }}
    QCheckBox::indicator:checked, QRadioButton::indicator:checked,
    QAbstractItemView::indicator:checked {{
        background: {PRIMARY}; border-color: {PRIMARY}; image: {tick};
    }}
    QCheckBox::indicator:disabled {{ background: {PANEL}; border-color: {BORDER}; }}
    QSlider::groove:horizontal {{ height: 4px; background: {BORDER}; border-radius: 2px; }}
    QSlider::sub-page:horizontal {{ background: {PRIMARY}; border-radius: 2px; }}
    QSlider::handle:horizontal {{
        width: 12px; margin: -4px 0; background: {TEXT}; border-radius: 6px;
    }}
    QProgressBar {{
        background: {FIELD}; border: none; border-radius: 3px; text-align: center;
    }}
    QProgressBar::chunk {{ background: {PRIMARY}; border-radius: 3px; }}

    QListView, QTreeView, QTableView {{
        background: {PANEL}; border: none; outline: none; gridline-color: {BORDER};
        selection-background-color: {SELECTED};
    }}
    QHeaderView::section {{
        background: {PANEL}; color: {MUTED}; border: none; border-bottom: 1px solid {BORDER};
        padding: 4px 6px;
    }}
    QTabWidget::pane {{ border: none; border-top: 1px solid {BORDER}; }}
    QTabBar::tab {{ color: {MUTED}; padding: 6px; border-bottom: 2px solid transparent; }}
    QTabBar::tab:hover {{ color: {TEXT}; }}
    QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
    QGroupBox {{
        border: 1px solid {BORDER}; border-radius: 6px; margin-top: 16px; padding-top: 4px;
    }}
    QGroupBox::title {{ subcontrol-origin: margin; left: 2px; color: {MUTED}; }}
    QScrollBar {{ background: transparent; }}
    QScrollBar:vertical {{ width: 10px; }}
    QScrollBar:horizontal {{ height: 10px; }}
    QScrollBar::handle {{
        background: {HOVER}; border-radius: 3px; margin: 2px; min-width: 24px; min-height: 24px;
    }}
    QScrollBar::handle:vertical {{ min-width: 0; }}
    QScrollBar::handle:horizontal {{ min-height: 0; }}
    QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
    QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}

    QFrame[look="card"] {{ background: {PANEL}; border: 1px solid {BORDER}; border-radius: 6px; }}
    QFrame[look="bar"] {{ background: {PANEL}; border-top: 1px solid {BORDER}; }}
    QFrame[look="banner"] {{
        background: {WARNING_BACKGROUND}; color: {WARNING}; border-radius: 4px; padding: 4px 8px;
    }}
    QLabel[look="title"] {{ font-size: 19px; font-weight: 600; }}
    QLabel[look="heading"] {{ font-size: 13px; font-weight: 600; }}
    QLabel[look="muted"] {{ color: {MUTED}; }}
    QLabel[look="good"] {{ color: {SUCCESS}; }}
    QLabel[look="warning"] {{ color: {WARNING}; }}
    QLabel[look="error"] {{ color: {ERROR}; }}
    """
