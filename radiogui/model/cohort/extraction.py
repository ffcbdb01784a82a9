"""Extract a method's features for every cohort member, in parallel and through a cache."""

import hashlib
import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from radiogui.analysis.imaging.resample import reorient_to_lps
from radiogui.analysis.learning.dataset import Dataset
from radiogui.analysis.methods.interface import ExtractionRequest, Method
from radiogui.analysis.methods.registry import METHODS
from radiogui.core.cohort import Cohort, CohortMember
from radiogui.core.errors import InputError, RoiError
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import Progress, ignore_progress
from radiogui.io.networks.pretrained import find_installed_networks
from radiogui.io.storage.feature_cache import CachedFeatures, FeatureCache, pack_features
from radiogui.io.tables.cohort_table import read_cohort
from radiogui.model.case.headless import detect_missing_lesions
from radiogui.model.case.headless_input import LesionContext
from radiogui.model.case.review_text import describe_missing_core
from radiogui.model.case.role_choices import list_doubtful_series
from radiogui.model.case.staleness import compute_input_digest
from radiogui.model.classification.input_availability import get_source_series, select_input_visits
from radiogui.model.classification.method_input import build_method_input
from radiogui.model.cohort.dataset import build_dataset
from radiogui.model.cohort.identity import ScanIdentity, find_identity_conflicts
from radiogui.model.cohort.members import (
    describe_member_missing_inputs,
    open_member,
    requires_detection,
    segment_member_rois,
)
from radiogui.model.cohort.runner import run_for_members
from radiogui.model.cohort.task import MemberOutcome

type _Extraction = tuple[ScanIdentity, str, CachedFeatures | None, list[str]]


@dataclass(frozen=True)
class _ExtractionRequest:
    question: str
    method: str
    networks: tuple[str, ...]
    cached_keys: frozenset[str]
    detect: bool


def extract_cohort(
    cohort: Cohort | Path,
    method: str,
    question: str,
    progress: Progress = ignore_progress,
    required_features: Collection[str] | None = None,
    scheduler: str | None = None,
) -> Dataset:
    """Return a dataset of the features that every patient has.

    A patient who lacks any of ``required_features`` is excluded. Each patient's features are cached
    on completion, so a cancelled or killed run resumes.
    """
    if isinstance(cohort, Path):
        cohort = read_cohort(cohort, question)
    members, cache = cohort.members, FeatureCache(method)
    networks = tuple(find_installed_networks(METHODS[method].networks))
    detect = requires_detection(cohort, question)
    rows: dict[int, CachedFeatures] = {}
    failures: dict[int, str] = {}
    identities: dict[int, ScanIdentity] = {}
    notes: dict[int, list[str]] = {}

    def store_outcome(indices: list[int], outcome: MemberOutcome[_Extraction]) -> None:
        index = indices[outcome.index]
        if outcome.value is None:
            failures[index] = outcome.failure
            return
        identities[index], key, extracted, notes[index] = outcome.value
        if extracted:
            cache.write_features(key, extracted)
        if row := extracted or cache.read_features(key):
            rows[index] = row

    # The second pass recomputes the members whose cache file was damaged.
    for cached_keys in (cache.list_keys(), frozenset[str]()):
        if indices := [n for n in range(len(members)) if n not in rows and n not in failures]:
            task = partial(
                _extract_member, _ExtractionRequest(question, method, networks, cached_keys, detect)
            )
            pending_members = [members[n] for n in indices]
            run_for_members(
                pending_members,
                task,
                partial(store_outcome, indices),
                "Measuring patients",
                progress,
                scheduler,
            )
    cache.evict_entries()
    failures |= find_identity_conflicts(members, identities)
    rows = {index: row for index, row in rows.items() if index not in failures}
    member_notes = (f"{members[n].title}: {note}" for n in sorted(rows) for note in notes[n])
    cohort = replace(cohort, notes=(*cohort.notes, *member_notes))
    if detected_count := sum(detect and not members[index].point for index in rows):
        note = (
            f"The ROIs of {detected_count} of the patients were detected automatically, unreviewed."
        )
        cohort = replace(cohort, notes=(*cohort.notes, note))
    return build_dataset(cohort, method, rows, failures, required_features)


def _extract_member(
    extraction_request: _ExtractionRequest, member: CohortMember, run_id: str, progress: Progress
) -> _Extraction:
    """Return the scans' identity, the cache key, the features unless cached, and any notes."""
    if not member.label:
        raise InputError("It has no label.")
    method, context = METHODS[extraction_request.method], open_member(member, run_id)
    if extraction_request.detect and not member.point:
        context = detect_missing_lesions(context, progress)
        if reason := describe_missing_core(context.loader.case, context.visit):
            raise RoiError(reason)
    if missing_text := describe_member_missing_inputs(member, context, method):
        raise InputError(missing_text)
    digests, scans = _compute_pixel_digests(context, method, progress)
    inputs = compute_input_digest(
        context.loader, context.lesion, context.visit, method.requirements
    )
    parameters = (
        extraction_request.question,
        method.revision,
        extraction_request.networks,
        member.point,
    )
    key = hashlib.sha256(repr((inputs, digests, parameters)).encode()).hexdigest()[:32]
    identity = ScanIdentity.from_patient(context.loader.case.patient)
    notes = _list_member_notes(member, context)
    if key in extraction_request.cached_keys:
        return identity, key, None, notes

    networks = find_installed_networks(method.networks)
    if missing_text := ", ".join(set(extraction_request.networks) - set(networks)):
        raise InputError(f"A worker lacks the weights of {missing_text}.")
    loader = segment_member_rois(member, context, [method], progress)
    method_input = build_method_input(
        loader, context.lesion, context.visit, method.requirements, progress, member.point
    )
    # Exclude from training any patient who would get no verdict at prediction time.
    if exclusion_reason := method.eligibility.check_input(method_input) or " ".join(
        method_input.problems
    ):
        raise InputError(exclusion_reason)
    request = ExtractionRequest(
        None, {name: networks[name] for name in extraction_request.networks}, progress
    )
    extraction = method.extract_features(method_input, request)
    if extraction.abstention_reason or not np.isfinite(extraction.values).all():
        raise RoiError(
            extraction.abstention_reason or "A feature of this ROI is not a finite number."
        )
    core = method_input.current.rois.get(RoiKind.CORE)
    volume_ml = core.volume_ml if core else math.nan
    names, values = pack_features(extraction.names, extraction.values)
    row = CachedFeatures(
        names, values, volume_ml, method_input.current.scanner, scans, method_input.synthetic
    )
    return identity, key, row, notes


def _list_member_notes(member: CohortMember, context: LesionContext) -> list[str]:
    """List doubtful roles, and the parts of the member's mask that are not measured."""
    case, visit = context.loader.case, context.visit
    notes = [f"{s.label}: {s.role_warning}" for s in list_doubtful_series(case, visit)]
    if not member.snapshot and (count := len(case.list_lesions(visit))) > 1:
        notes.append(f"Its mask has {count} separate lesions; only the largest is measured.")
    return [*notes, *context.notes]


def _compute_pixel_digests(
    context: LesionContext, method: Method, progress: Progress
) -> tuple[list[str], tuple[str, ...]]:
    """Hash each input image with its affine; also return the non-constant pixel digests."""
    loader, digests, scans = context.loader, [], []
    for visit in select_input_visits(
        loader.case, context.lesion, context.visit, method.requirements
    ):
        used_series = [
            loader.require_reference(visit),
            *get_source_series(loader.case, visit, method.requirements).values(),
        ]
        for series in {candidate.uid: candidate for candidate in used_series}.values():
            progress(0, "Reading")
            volume = loader.load_pixels(series)
            pixels = np.ascontiguousarray(reorient_to_lps(volume).data.T)
            digest = hashlib.sha256(pixels.data).hexdigest()
            digests.append(digest + volume.grid.affine.tobytes().hex())
            scans += [digest] if pixels.min() != pixels.max() else []
    return digests, tuple(scans)
