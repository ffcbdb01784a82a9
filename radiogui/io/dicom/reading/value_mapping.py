"""Convert stored pixel values to modality or real-world values (PS3.3 C.11.1, C.7.6.16.2.11)."""

import re
from dataclasses import dataclass

import numpy as np

from radiogui.io.dicom import tags
from radiogui.io.dicom.reading.header import DicomHeader

# UCUM codes and rescale types of diffusivity, time, rate, volume, ratio and susceptibility.
_PHYSICAL_UNIT = re.compile(r"m\^?2/|^/?m?s(ec)?$|^hz$|/min|^ml/|^%$|^ppm$")
_UNIT_FREE = ("", "1")


@dataclass(frozen=True, slots=True)
class ValueMapping:
    """A linear function of the stored values, or a lookup table if ``table`` is set."""

    slope: float = 1
    intercept: float = 0
    table: np.ndarray | None = None
    first_mapped: int = 0  # the stored value of the table's first entry
    padding: tuple[float, ...] = ()  # the bounds of the stored values that are not image
    unit: str = ""
    keeps_window: bool = True  # false if WindowCenter and WindowWidth are in other units

    @property
    def is_quantitative(self) -> bool:
        return bool(_PHYSICAL_UNIT.search(self.unit.lower()))

    def apply(self, stored: np.ndarray, inversion_pivot: float | None = None) -> np.ndarray:
        """Map ``stored``, and subtract the result from ``inversion_pivot`` if one is given.

        Padding becomes 0, or at most a negative intercept (CT). Infinities become NaN.
        """
        values = np.where(np.isinf(stored), np.nan, stored) if stored.dtype.kind == "f" else stored
        if self.table is not None:
            values = self.table.take(values.astype(np.intp) - self.first_mapped, mode="clip")
        elif (self.slope, self.intercept) != (1, 0):
            values = values * float(self.slope) + self.intercept
        if inversion_pivot is not None:
            values = float(inversion_pivot) - values
        if self.padding:
            padded = (stored >= min(self.padding)) & (stored <= max(self.padding))
            air = np.minimum(values, np.float32(self.intercept)) if self.intercept < 0 else 0
            values = np.where(padded, air, values)
        return values


_IDENTITY = ValueMapping()
_MAPPING_TAGS = (
    *(tags.RESCALE_SLOPE, tags.RESCALE_INTERCEPT, tags.PIXEL_PADDING_VALUE),
    *(tags.MODALITY_LUT_SEQUENCE, tags.REAL_WORLD_VALUE_MAPPING_SEQUENCE),
)


def read_value_mapping(header: DicomHeader, is_derived: bool) -> ValueMapping:
    """Read one frame's mapping: the real-world one, else the Modality LUT, else the rescale.

    A real-world mapping with no unit replaces a stated rescale only if ``is_derived``, as for FA.
    Philips' "precise" scale is not used. Raises ``ValueError`` for a garbled table.
    """
    if header.values.keys().isdisjoint(_MAPPING_TAGS):
        return _IDENTITY
    value_type = "h" if header.get_unsigned(tags.PIXEL_REPRESENTATION) else "H"
    padding = header.get_binary(tags.PIXEL_PADDING_VALUE, value_type)
    padding += header.get_binary(tags.PIXEL_PADDING_RANGE_LIMIT, value_type) if padding else ()
    slope = header.get_number(tags.RESCALE_SLOPE)
    intercept = header.get_number(tags.RESCALE_INTERCEPT)
    luts = header.get_items(tags.MODALITY_LUT_SEQUENCE)
    real_world = [
        mapping
        for item in header.get_items(tags.REAL_WORLD_VALUE_MAPPING_SEQUENCE)
        if (mapping := _read_real_world_item(item, value_type, padding, (slope or 1, intercept)))
        and (is_derived or mapping.unit not in _UNIT_FREE or not (slope or luts))
    ]
    if real_world:
        return max(real_world, key=lambda mapping: mapping.is_quantitative)
    if luts:
        table, first_mapped = _read_lut(luts[0], value_type)
        return ValueMapping(table=table, first_mapped=first_mapped, padding=padding)
    return ValueMapping(
        slope or 1, intercept, padding=padding, unit=header.get_ascii(tags.RESCALE_TYPE)
    )


def _read_real_world_item(
    item: DicomHeader, value_type: str, padding: tuple[float, ...], rescale: tuple[float, float]
) -> ValueMapping | None:
    """Return the mapping in ``item``; None if it has neither a slope nor a table."""
    (slope,) = item.get_binary(tags.REAL_WORLD_VALUE_SLOPE, "d")[:1] or (0,)
    (intercept,) = item.get_binary(tags.REAL_WORLD_VALUE_INTERCEPT, "d")[:1] or (0,)
    units = item.get_items(tags.MEASUREMENT_UNITS_CODE_SEQUENCE)
    unit = units[0].get_ascii(tags.CODE_VALUE) if units else ""
    if slope:
        same = abs(slope - rescale[0]) + abs(intercept - rescale[1]) < 1e-3 * abs(slope)
        return ValueMapping(slope, intercept, padding=padding, unit=unit, keeps_window=same)
    data = item.get_bytes(tags.REAL_WORLD_VALUE_LUT_DATA)
    if not data:
        return None
    table = np.frombuffer(data, item.encoding.byte_order + "f8")
    (first,) = item.get_binary(tags.REAL_WORLD_VALUE_FIRST_VALUE_MAPPED, value_type) or (0,)
    return ValueMapping(1, 0, table, int(first), padding, unit, keeps_window=False)


def _read_lut(item: DicomHeader, value_type: str) -> tuple[np.ndarray, int]:
    """Return a Modality LUT's entries and first mapped value. A count of 0 means 65,536."""
    count = item.get_unsigned(tags.LUT_DESCRIPTOR) or 2**16
    _, first_mapped, _ = item.get_binary(tags.LUT_DESCRIPTOR, value_type)
    data = item.get_bytes(tags.LUT_DATA)
    entry_type = "u2" if len(data) >= 2 * count else "u1"
    return np.frombuffer(data, item.encoding.byte_order + entry_type, count), int(first_mapped)
