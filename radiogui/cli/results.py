"""Format lesions and results as JSON and as text."""

import textwrap

from radiogui.core.results import Result
from radiogui.model.api.study import LesionSummary


def serialise_lesion(lesion: LesionSummary) -> dict[str, object]:
    """Return the JSON keys that identify `lesion`."""
    return {"name": lesion.name, "volume_ml": lesion.volume_ml, "centre": lesion.centre}


def format_lesion_heading(lesion: LesionSummary) -> str:
    """Format `lesion` as one line."""
    if lesion.centre is None:
        return f"{lesion.name}: no core outside the cavity"
    centre = " ".join(f"{mm:.0f}" for mm in lesion.centre)
    return f"{lesion.name}: {lesion.volume_ml:.2f} mL, centre {centre} (LPS mm)"


def serialise_result(result: Result) -> dict[str, object]:
    probability, provenance = result.probability, result.provenance
    return {
        "method": result.method,
        "evidence": result.evidence,
        "verdict": result.verdict,
        "probabilities": result.probabilities,
        "likelier": probability and probability.verdict,
        "interval": probability and probability.interval,
        "likelihood_ratio": probability and probability.likelihood_ratio,
        "reason": result.reason,
        "measurements": {
            measurement.key: float(measurement.value) for measurement in result.measurements
        },
        "caveats": result.caveats,
        "provenance": provenance
        and {
            "name": provenance.name,
            "version": provenance.version,
            "cohort": provenance.cohort,
            "performance": provenance.performance,
        },
    }


def format_result(result: Result) -> str:
    provenance = result.provenance
    lines = [
        f"{result.evidence.label}.",
        result.probability.text if result.probability else "",
        result.reason,
        *((provenance.cohort, provenance.performance) if provenance else ()),
        *result.caveats,
        *(f"{measurement.label}: {measurement.text}" for measurement in result.measurements),
    ]
    body = (
        textwrap.fill(line, 98, initial_indent="  ", subsequent_indent="    ") for line in lines
    )
    return "\n".join([f"{result.method}: {result.headline}", *filter(None, body)])
