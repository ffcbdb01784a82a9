"""Read and write a classifier as a zip of JSON metadata and plain numeric arrays."""

import hashlib
import io
import math
import zipfile
import zlib
from compression.zstd import ZstdError
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from radiogui.analysis.learning.calibration import Calibration
from radiogui.analysis.learning.classifier import Classifier, FittedModel
from radiogui.core.card import ModelCard
from radiogui.core.errors import InputError
from radiogui.core.questions import QUESTIONS
from radiogui.io.atomic_write import write_atomically
from radiogui.io.storage.predictor_schema import decode_steps, encode_steps
from radiogui.io.storage.schema import deserialize, serialize

VERSION = 1
MAX_BYTES = 200 * 10**6  # unpacked; the largest method writes under a hundredth of this
_FORMAT = "radiogui classifier"
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, ZstdError, EOFError, RuntimeError, OSError),
    *(msgspec.MsgspecError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


class _FormatHeader(msgspec.Struct):
    """The top level of classifier.json. These field names are the stored keys."""

    format: str
    version: int


class _ClassifierDocument(_FormatHeader):
    card: Any
    columns: tuple[str, ...]
    parts: Any  # the encoded model, calibration and cohort
    arrays: tuple[tuple[str, tuple[int, ...]], ...]  # the type and shape of each
    # A weighted sum of the scores of three synthetic feature rows, verified on reading.
    proof: float


def compute_classifier_digest(classifier: Classifier) -> str:
    """Return the ``digest`` that ``classifier`` will have when read from a file."""
    return hashlib.sha256(b"".join(_encode_members(classifier).values())).hexdigest()


def write_classifier(classifier: Classifier, path: Path) -> None:
    members = _encode_members(classifier)
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
        for name, content in members.items():  # undated, so equal classifiers are equal files
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _encode_members(classifier: Classifier) -> dict[str, bytes]:
    arrays: list[np.ndarray] = []
    parts = encode_steps(
        (classifier.model, classifier.calibration, classifier.cohort_probabilities), arrays
    )
    layout = tuple((array.dtype.str, array.shape) for array in arrays)
    contents = _ClassifierDocument(
        _FORMAT,
        VERSION,
        serialize(classifier.card),
        classifier.columns,
        parts,
        layout,
        _compute_score_checksum(classifier),
    )
    return {
        "classifier.json": msgspec.json.format(msgspec.json.encode(contents), indent=1),
        "arrays.bin": b"".join(array.tobytes() for array in arrays),
    }


def read_classifier(path: Path) -> Classifier:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the classifier {path}: {error.strerror}.") from error
    size_error = InputError(
        f"{path.name} is past the limit of {MAX_BYTES // 10**6} MB for a classifier."
    )
    if len(content) > MAX_BYTES:
        raise size_error
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise size_error
            json_bytes, array_bytes = archive.read("classifier.json"), archive.read("arrays.bin")
        header = msgspec.json.decode(json_bytes, type=_FormatHeader)
        if header.format == _FORMAT and header.version > VERSION:
            raise InputError(f"{path.name} was written by a newer radiogui; update to use it.")
        classifier = _decode_classifier(
            msgspec.json.decode(json_bytes, type=_ClassifierDocument), array_bytes
        )
    except _CORRUPTION_ERRORS as error:
        raise InputError(f"{path.name} is damaged, or is not a radiogui classifier.") from error
    return replace(classifier, digest=hashlib.sha256(json_bytes + array_bytes).hexdigest())


def _decode_classifier(contents: _ClassifierDocument, array_bytes: bytes) -> Classifier:
    arrays, start = [], 0
    for dtype, shape in contents.arrays:
        if np.dtype(dtype).kind not in "biuf" or min(shape, default=0) < 0:
            raise ValueError("Array has a non-numeric dtype or a negative dimension")
        arrays.append(
            np.frombuffer(array_bytes, dtype, math.prod(shape), start).reshape(shape).copy()
        )
        start += arrays[-1].nbytes
    model, calibration, (first, second) = decode_steps(contents.parts, arrays)
    card = deserialize(contents.card, ModelCard)
    if card.question and card.question not in QUESTIONS:
        raise InputError(
            f"The classifier answers the question {card.question!r}, which no installed plugin "
            f"defines. Install the plugin that provides the method {card.method!r}."
        )
    classifier = Classifier(card, contents.columns, model, calibration, (first, second))
    if not (
        (contents.format, contents.version, len(array_bytes)) == (_FORMAT, VERSION, start)
        and isinstance(model, FittedModel)
        and isinstance(calibration, Calibration)
        and not any(np.isnan(array).any() for array in arrays)
        and len(contents.columns) == len(model.predictor.columns)
        and model.low.shape
        == model.median.shape
        == model.high.shape
        == (len(classifier.feature_names),)
        and (not card.question or QUESTIONS[card.question].verdicts == card.classes)
        and all((card.performance.roc, card.performance.calibration, first.size, second.size))
        and min(card.min_likelihood_ratios) >= 1
        and 0.5 < calibration.max_probability < 1
        and np.isfinite(classifier.compute_probabilities(model.median[None])).all()
        and math.isclose(
            _compute_score_checksum(classifier), contents.proof, rel_tol=1e-4, abs_tol=1e-4
        )
    ):
        raise ValueError("The model, calibration and card are inconsistent")
    return classifier


def _compute_score_checksum(classifier: Classifier) -> float:
    model = classifier.model
    rows = np.array([model.low, model.median, model.high])
    return round(float(model.predictor.score_features(rows) @ [1, 2, 4]), 6)
