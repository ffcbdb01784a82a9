import pyqtgraph as pg

from radiogui.core.plots import Plot, Trace
from radiogui.views.widgets.plot import PlotView


def create_plot_view(qtbot, kind, names):
    trace = Trace(kind, (-1.0, 2.0), (0.0, 1.0))
    view = PlotView(Plot("Title", "x", "", (trace,), y_ticks=tuple(enumerate(names))))
    qtbot.addWidget(view)
    return view


def test_plot_view_before_first_paint_reserves_width_for_tick_labels(qtbot):
    view = create_plot_view(qtbot, "points", ("glioblastoma (108)", "metastasis"))
    canvas = view.findChild(pg.PlotWidget)
    label_width = canvas.fontMetrics().horizontalAdvance("glioblastoma (108)")
    assert canvas.getAxis("left").minimumWidth() > label_width


def test_plot_view_with_bars_shows_labels_as_plain_text(qtbot):
    names = ["<b>core</b> flatness", "oedema T2 skew"]
    view = create_plot_view(qtbot, "hbars", names)
    items = view.findChild(pg.PlotWidget).plotItem.items
    assert [item.toPlainText() for item in items if isinstance(item, pg.TextItem)] == names
