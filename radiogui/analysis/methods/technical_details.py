"""Separate what a radiologist reads in a result from its radiomic details."""

from dataclasses import replace

from radiogui.analysis.methods.registry import METHODS
from radiogui.core.results import CONTRIBUTION_PLOT_TITLE, Result


def split_technical_details(result: Result) -> tuple[Result, Result]:
    """Return two copies of ``result``: with its clinical content, and with its technical content.

    The method's ``technical_measurements`` and the feature contribution plot are technical.
    """
    method = METHODS.get(result.method)
    keys = method.technical_measurements if method else ()
    clinical, technical = (
        replace(
            result,
            measurements=tuple(m for m in result.measurements if (m.key in keys) == is_technical),
            plots=tuple(
                p for p in result.plots if (p.title == CONTRIBUTION_PLOT_TITLE) == is_technical
            ),
        )
        for is_technical in (False, True)
    )
    return clinical, replace(technical, pictures=())
