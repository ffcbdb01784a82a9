"""Convert between pixel regions and contours. Points are (x, y), integer at pixel centres."""

import numpy as np


def compute_winding_numbers(vertices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return the winding number of a closed polygon at each pixel centre (rows, columns)."""
    (x0, y0), (x1, y1) = vertices.T, np.roll(vertices, -1, axis=0).T
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((y0 <= rows) != (y1 <= rows))
    crossing = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    increments = np.zeros((shape[0], shape[1] + 1), np.int16)
    column = np.clip(np.ceil(crossing), 0, shape[1]).astype(int)
    np.add.at(increments, (row, column), np.where(y1 > y0, 1, -1)[edge])
    return increments.cumsum(axis=1, dtype=np.int16)[:, :-1]


def project_onto_segments(starts: np.ndarray, ends: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return the closest points on line segments to ``points``. The arguments broadcast."""
    vectors = ends - starts
    fraction = ((points - starts) * vectors).sum(axis=-1) / np.maximum(
        (vectors**2).sum(axis=-1), 1e-12
    )
    return starts + np.clip(fraction, 0, 1)[..., None] * vectors


def simplify_polyline(points: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """Select the points that keep a traced line within `tolerance` (Douglas and Peucker 1973).

    This runs on the GUI thread, which importing `skimage.measure.approximate_polygon` (and with
    it `scipy.signal`) blocks for 0.5 s.
    """
    indices, spans = {0, len(points) - 1}, [(0, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        span_points = points[first : last + 1]
        errors = np.linalg.norm(
            span_points - project_onto_segments(points[first], points[last], span_points), axis=1
        )
        if errors.max() > tolerance:
            farthest = first + int(errors.argmax())
            indices.add(farthest)
            spans += [(first, farthest), (farthest, last)]
    return [points[index] for index in sorted(indices)]


def _build_edge_table() -> np.ndarray:
    """Build the marching squares table: up to two segments per pattern of a cell's corners."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    midpoints = (corners + np.roll(corners, -1, axis=0)) / 2
    table = np.full((16, 4, 2), np.nan)
    for pattern in range(16):
        cut = [n for n in range(4) if (pattern >> n & 1) != (pattern >> (n + 1) % 4 & 1)]
        # Corners that touch only diagonally stay apart.
        table[pattern, : len(cut)] = midpoints[np.roll(cut, 1) if pattern == 0b0101 else cut]
    return table.reshape(16, 2, 2, 2)


_EDGE_TABLE = _build_edge_table()


def trace_contour(inside: np.ndarray) -> np.ndarray:
    """Return the boundary of a boolean (rows, columns) image as segments (n, 2 ends, xy)."""
    padded = np.zeros((inside.shape[0] + 2, inside.shape[1] + 2), np.uint8)
    padded[1:-1, 1:-1] = inside
    pattern = padded[:-1, :-1] + 2 * padded[:-1, 1:] + 4 * padded[1:, 1:] + 8 * padded[1:, :-1]
    y, x = np.nonzero((pattern != 0) & (pattern != 15))
    segments = _EDGE_TABLE[pattern[y, x]] + np.stack([x - 1, y - 1], axis=1)[:, None, None]
    segments = segments.reshape(-1, 2, 2)
    return segments[~np.isnan(segments[:, 0, 0])]
