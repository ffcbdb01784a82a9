"""Infer each NIfTI file's patient and visit from its path, since the header has neither."""

import datetime as dt
import re
from pathlib import Path

from radiogui.core.errors import InputError
from radiogui.io.grouping import group_by
from radiogui.io.nifti.sidecars import get_nifti_stem

_BIDS_DIRECTORIES = {"anat", "dwi", "perf", "func", "fmap"}
_GENERIC_DIRECTORY = re.compile(
    r"nifti|nii|images?|imagest[rs]|scans?|maps|t1c|flair|dti|adc|fa", re.I
)
_YEAR_FIRST = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(\d\d)\2(\d\d)(?!\d)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)[-_. ](\d\d?)[-_. ]((?:19|20)\d\d)(?!\d)")
_VISIT = re.compile(
    r"[\W_\d]*(?:(?P<early>base ?line|bl|pre|prior|before|initial|first)"
    r"|(?P<middle>mid|during|second)|(?P<late>post|after|current|latest|third)"
    r"|(?P<follow>follow[\W_]?up|fu)"
    r"|ses|session|visit|time[\W_]?point|tp|time|day|week|month"
    r"|(?:[vtdwm]|wk|study|scan|exam)(?=[\W_]?\d\d?(?!\d)))"
    r"(?:[\W_]?(?:op|rt|treatment))?(?![a-z])|\d$|(?:19|20)\d\d(?:[-_.]\d\d?)?$",
    re.I,
)
_ROLE_WORD = re.compile(
    r"(?<![a-z])(t1|t2|flair|dwi|dti|adc|md|fa|r?cbv|mprage|bravo|swi|other)", re.I
)
_NNUNET_CHANNEL = re.compile(r"_000\d\.nii", re.I)
_TECHNIQUE = re.compile(
    r"ax(ial)?|tra|sag(ittal)?|cor(onal)?|[23]d|ses|pre|post|ce|gd|\d\d?"
    r"|(co)?reg|n4|bet|brain|[rwm]",  # prefixes that processing tools add
    re.I,
)

DirectoryLayout = dict[tuple[str, ...], dict[str, list[Path]]]
"""Files by patient, then by visit. A patient's key is directory names and a file prefix."""


def group_nifti_files(root: Path, files: list[Path]) -> DirectoryLayout:
    """Group ``files``. A subdirectory is a visit if named like one, and otherwise a patient."""
    layout: DirectoryLayout = {}
    for directory, group in group_by(files, lambda file: file.parent).items():
        parts = [
            part
            for part in directory.relative_to(root).parts
            if part not in _BIDS_DIRECTORIES
            and not _GENERIC_DIRECTORY.fullmatch(part)
            and not (
                part.lower() in ("t1", "t2")
                and all(get_nifti_stem(f).lower().endswith(part.lower()) for f in group)
            )
        ]
        visit = "/".join(part for part in parts if _is_visit(part))
        patient_path = tuple(
            filter(None, (_extract_patient_name(p) if _is_visit(p) else p for p in parts))
        )
        for prefix, prefix_files in _group_by_prefix(group).items():
            for file in prefix_files:
                session = re.search(r"ses-[^\W_]+", file.name)
                visit_name = visit or (session[0] if session else "")
                patient_key = (
                    patient_path
                    if prefix in patient_path or not prefix
                    else (*patient_path, prefix)
                )
                layout.setdefault(patient_key, {}).setdefault(visit_name, []).append(file)
    return layout


def _is_visit(name: str) -> bool:
    return bool(_VISIT.match(name) or _YEAR_FIRST.search(name) or _YEAR_LAST.search(name))


def _extract_patient_name(name: str) -> str:
    """Return the patient part of a directory name such as ``p017_20240131``, if any."""
    remainder = _YEAR_LAST.sub("", _YEAR_FIRST.sub("", name)).strip("-_. ")
    return (
        ""
        if remainder == name
        or re.fullmatch(r"\d{0,2}|T?\d{6}", remainder)
        or _VISIT.match(remainder)
        else remainder
    )


def _group_by_prefix(files: list[Path]) -> dict[str, list[Path]]:
    """Group one directory's ``files`` into patients by the name prefix before the role."""
    subjects = group_by(files, lambda file: "".join(re.findall(r"^sub-[^\W_]+", file.name)))
    if any(subjects):
        return subjects
    prefixes = group_by(files, _extract_prefix)
    numbered = group_by(
        (p for p in prefixes if not _is_generic_prefix(p)),
        lambda prefix: re.sub(r"\d+", "0", prefix),
    )
    roles = [
        {get_nifti_stem(file)[len(prefix) :].lower() for file in group}
        for prefix, group in prefixes.items()
        if prefix
    ]
    has_repeated_role = sum(map(len, roles)) > len(set().union(*roles))
    has_several_patients = has_repeated_role or any(
        len(similar) > 1 for similar in numbered.values()
    )
    return prefixes if has_several_patients else {"": files}


def _extract_prefix(file: Path) -> str:
    if channel := _NNUNET_CHANNEL.search(file.name):
        return file.name[: channel.start()]
    role = _ROLE_WORD.search(file.name)
    prefix = file.name[: role.start()].rstrip("-_. ") if role else ""
    return "" if _is_generic_prefix(prefix) and not prefix.isdigit() else prefix


def _is_generic_prefix(prefix: str) -> bool:
    """Return whether ``prefix`` names only a plane, a technique or a series number."""
    return all(map(_TECHNIQUE.fullmatch, re.findall(r"[^\W_]+", prefix)))


def sort_visits(visits: list[str]) -> list[tuple[str, dt.date | None]]:
    """Sort ``visits`` by date if all have one, else by stage and natural name order."""
    dates = _parse_dates(visits)
    if all(dates.values()):
        return sorted(dates.items(), key=lambda visit: (visit[1], visit[0]))
    return sorted(dates.items(), key=lambda visit: _build_sort_key(visit[0]))


def _build_sort_key(name: str) -> tuple[int, list[str]]:
    match = None if name[:1].isdigit() else _VISIT.match(name.removeprefix("ses-"))
    stages = {"early": 0, "middle": 2, "late": 3, "follow": 4}
    stage = stages.get(match.lastgroup or "", 1) if match else 1
    return stage, [
        part.zfill(12) if part.isdigit() else part
        for part in re.findall(r"\d+|[^\W\d_]+", name.lower())
    ]


def _parse_dates(names: list[str]) -> dict[str, dt.date | None]:
    dates: dict[str, dt.date | None] = dict.fromkeys(names)
    for name in names:
        if match := _YEAR_FIRST.search(name):
            dates[name] = _build_date(match[1], match[3], match[4])
    year_last_matches = {name: match for name in names if (match := _YEAR_LAST.search(name))}
    interpretations = [
        {
            name: _build_date(match[3], match[month], match[3 - month])
            for name, match in year_last_matches.items()
        }
        for month in (1, 2)
    ]
    valid = [interpretation for interpretation in interpretations if all(interpretation.values())]
    if len(valid) == 2 and valid[0] != valid[1]:
        name = next(name for name in year_last_matches if valid[0][name] != valid[1][name])
        raise InputError(
            f"The date of the directory {name} could be day first or month first; "
            "name the visits as YYYY-MM-DD."
        )
    return dates | (valid[0] if valid else {})


def _build_date(year: str, month: str, day: str) -> dt.date | None:
    try:
        return dt.date(int(year), int(month), int(day))
    except ValueError:
        return None
