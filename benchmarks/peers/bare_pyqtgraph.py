"""Show one array in a window, and exit as soon as it is painted."""

import os

import numpy as np
import pyqtgraph as pg


class ExitOnPaintItem(pg.ImageItem):
    def paint(self, *args):
        super().paint(*args)
        os._exit(0)


app = pg.mkQApp()
window = pg.GraphicsLayoutWidget()
window.addViewBox().addItem(ExitOnPaintItem(np.random.default_rng(0).random((512, 512))))
window.resize(1366, 740)
window.show()
app.exec()
