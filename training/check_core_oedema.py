"""Test the shipped core-oedema classifiers on gliomas that were not in their training set.

Usage: ``python -m training.check_core_oedema ../shared/data/tumours``
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from radiogui.analysis.methods.core_oedema import METHOD
from radiogui.analysis.methods.evidence import apply_evidence_rule
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.analysis.segmentation.seeded import segment_lesion
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.questions import QUESTIONS
from radiogui.core.records import Role
from radiogui.io.networks.segmenter import load_segmenter
from radiogui.model.classification.library import find_classifier
from training.segmenter.tumours import read_tumour
from training.segmenter.validation import average_slices, simulate_stroke


def generate_conditions(directory: Path, seeded: bool) -> Iterator[tuple[str, Timepoint]]:
    tumour = read_tumour(directory)
    images = tumour.volumes
    rois = {
        RoiKind.CORE: tumour.core.crop_to_content(),
        RoiKind.WHOLE: tumour.whole.crop_to_content(),
    }
    yield "1 mm", Timepoint(images, rois)
    for mm in (4, 6, 8):
        yield (
            f"T2 at {mm} mm",
            Timepoint(images | {Role.T2: average_slices(images[Role.T2], mm)}, rois),
        )
    yield "no T1c", Timepoint({Role.T2: images[Role.T2]}, rois)
    if not seeded:
        return
    clinical = images | {role: average_slices(images[role], 5) for role in (Role.T2, Role.FLAIR)}
    for name, volumes in (("1 mm", images), ("T2 and FLAIR at 5 mm", clinical)):
        seeded_rois = segment_lesion(
            volumes, simulate_stroke(tumour.core), segmenter=load_segmenter()
        )
        yield f"seeded, {name}", Timepoint(volumes, seeded_rois)


def count_verdicts(tumours_directory: Path, seeded: bool = True) -> dict[str, Counter[str]]:
    classifier = find_classifier(METHOD.name, "gbm-met", False)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for directory in sorted([*tumours_directory.glob("gbm-*"), *tumours_directory.glob("hgg-*")]):
        for name, timepoint in generate_conditions(directory, seeded):
            method_input = MethodInput((timepoint,))
            extraction = METHOD.extract_features(method_input, ExtractionRequest())
            result = apply_evidence_rule(
                QUESTIONS["gbm-met"], METHOD, method_input, classifier, extraction
            )
            counts[name][result.verdict] += 1
    return counts


if __name__ == "__main__":
    for condition, count in count_verdicts(Path(sys.argv[1])).items():
        print(f"{condition:30}", *(f"{v} {count[v]:2}" for v in ("gbm", "met", "indeterminate")))
