import datetime as dt
import re
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from radiogui.core.case import Case, Lesion, LesionVisit, Opinion
from radiogui.core.diameters import Diameters, Line
from radiogui.core.errors import InputError
from radiogui.core.grid import Grid
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.method_input import RoiKind
from radiogui.core.progress import ignore_progress
from radiogui.core.records import Alignment, Patient, Role, Series, Visit
from radiogui.core.volume import Mask, Volume
from radiogui.model.case.loader import CaseLoader
from radiogui.model.classification.classification import classify_lesion, with_findings
from radiogui.model.export.key_images import build_key_images
from radiogui.model.export.pdf_report import (
    render_report_pdf,
    resolve_pdf_path,
    suggest_report_filename,
)
from radiogui.model.export.report_data import build_report_data
from radiogui.model.export.report_options import ReportOptions
from radiogui.phantom.patients import build_demo_patient
from tests.geometry import compute_distances_mm
from tests.pdf_text import extract_pdf_text

DATES = dt.date(2019, 4, 18), dt.date(2019, 7, 11)
HISTORY = History(
    Tumour.GLIOMA,
    "SECRET histology",
    True,
    "SECRET site",
    (Treatment(Therapy.RADIOTHERAPY, dt.date(2019, 2, 10), dt.date(2019, 3, 21), "SECRET dose"),),
)


@dataclass
class InMemoryPixelSource:
    image: Volume | None

    def read_volume(self, role):
        if self.image is None:
            raise InputError("A file of this series is damaged.")
        return self.image


def make_series(uid, role, image, **overrides):
    pixels = overrides.pop("pixels", InMemoryPixelSource(image))
    return Series(
        uid, 3, f"SECRET {role}", role, pixels, image.grid, scanner="SECRET unit", **overrides
    )


@pytest.fixture(scope="module")
def loader():
    """A case of two visits, with SECRET in every free-text field."""
    phantom, roles = build_demo_patient(coarse=True), (Role.T1C, Role.FLAIR, Role.ADC)
    timepoints = [phantom.build_timepoint(n, roles) for n in (1, 2)]
    visits = tuple(
        Visit(
            f"v{n}",
            date,
            "SECRET study",
            tuple(make_series(f"{n}{r}", r, timepoint.volumes[r], b_values=(1000,)) for r in roles),
            "SECRET accession",
            "SECRET hospital",
        )
        for n, (date, timepoint) in enumerate(zip(DATES, timepoints, strict=True))
    )
    patient = Patient("key", "SECRET^Synthetic", "SECRET-1", visits, dt.date(1957, 5, 6), "F")
    opinion = Opinion("SECRET impression", "SECRET reader", "Progression", "3c")
    case = Case(
        patient, HISTORY, lesions={"a": Lesion("SECRET lesion", 1)}, opinions={"v1": opinion}
    )
    for visit, timepoint in zip(visits, timepoints, strict=True):
        for kind, mask in timepoint.rois.items():
            case = case.with_roi("a", visit, kind, mask)
    return classify_last_visit(CaseLoader(case))


def get_last_visit(loader):
    return loader.case.patient.visits[-1]


def classify_last_visit(loader):
    findings = classify_lesion(loader, "a", get_last_visit(loader), "psp-ttp")
    return loader.with_case(with_findings(loader.case, "a", get_last_visit(loader), findings))


def replace_last_visit(loader, **changes):
    patient = loader.case.patient
    visits = (*patient.visits[:-1], replace(patient.visits[-1], **changes))
    return CaseLoader(replace(loader.case, patient=replace(patient, visits=visits)))


def render_report_text(loader, **options):
    return extract_pdf_text(
        render_report_pdf(loader, get_last_visit(loader), ReportOptions(**options))
    )


def test_follow_up_report_contains_every_section(loader):
    text = render_report_text(loader)
    core = loader.load_regions("a", get_last_visit(loader))[RoiKind.CORE]
    for expected in (
        "SECRET lesion Left frontal lobe",
        f"core {core.voxel_count * 1.875 * 1.875 * 1.8 / 1000:.1f} mL",
        "From baseline: +",
        "Leans to tumour",
        "Published group values",
        "RANO 2.0",
        "112 days",
        "Compared with 2019-04-18",
        "T1c, now",
        "T1c, prior",
        "T1c (Series 3: SECRET t1c)",
        "SECRET impression",
        "BT-RADS 3c: worse, tumour favoured",
    ):
        assert expected in text


def test_report_of_earlier_visit_omits_later_visits(loader):
    text = extract_pdf_text(render_report_pdf(loader, loader.case.patient.visits[0]))
    assert "2019-04-18" in text
    assert not re.search("2019-07-11|Leans to|SECRET impression|prior", text)


def test_report_names_stale_result_without_its_verdict(loader):
    smaller = loader.load_regions("a", loader.case.patient.visits[0])[RoiKind.CORE]
    text = render_report_text(
        loader.with_case(loader.case.with_roi("a", get_last_visit(loader), RoiKind.CORE, smaller))
    )
    assert "Left out: the result of" in text
    assert "Leans to" not in text


def test_report_omits_unproven_method_unless_requested(loader):
    assert "No verdict" not in render_report_text(loader)
    assert "No verdict" in render_report_text(loader, include_unproven=True)


def test_report_distinguishes_absent_from_unsegmented_lesion(loader):
    case = replace(
        loader.case, rois={k: roi for k, roi in loader.case.rois.items() if k.visit == "v0"}
    )
    assert "Not outlined on this study" in render_report_text(loader.with_case(case))
    absent_case = case.with_entry("absent", LesionVisit("a", "v1"), True)
    assert "Not present on this study" in render_report_text(loader.with_case(absent_case))


@pytest.mark.parametrize("dated", [True, False])
def test_teaching_report_contains_no_identifier(loader, dated):
    t1c, flair, adc = get_last_visit(loader).series
    flawed = replace(adc, problems=("SECRET.dcm is missing.",))
    loader = classify_last_visit(
        replace_last_visit(loader, series=(t1c, flair, flawed), date=DATES[1] if dated else None)
    )
    options = ReportOptions(teaching=True, include_unproven=True)
    assert "SECRET.dcm" in render_report_text(loader)
    pdf = render_report_pdf(loader, get_last_visit(loader), options)
    text = extract_pdf_text(pdf)
    assert not re.search(r"SECRET|(?<!AJNR\s)2019|1957|\d{4}-\d\d", text)
    assert b"SECRET" not in pdf
    assert set(re.findall(rb"(?:\(D:|Date>)(\d{4})", pdf)) == {b"1970"}
    assert b"pdfaid:part" in pdf
    assert "Radiotherapy day −67 to day −28" in text
    assert ("Study: day 84" in text) == dated
    assert (
        suggest_report_filename(loader.case, get_last_visit(loader), options)
        == "teaching-report.pdf"
    )


def test_teaching_images_crop_face_and_corners(loader):
    for teaching, widest_mm in ((False, 217.5), (True, 120)):
        reading = build_report_data(
            loader, get_last_visit(loader), ReportOptions(teaching=teaching), ignore_progress
        )
        sides = [max(image.size_mm) for image in reading.lesions[0].images]
        assert len(sides) == 8
        assert max(sides) <= widest_mm + 0.1 if teaching else max(sides) == pytest.approx(widest_mm)


def test_report_with_damaged_series_names_it_and_completes(loader):
    t1c, flair, adc = get_last_visit(loader).series
    text = render_report_text(
        replace_last_visit(
            loader, series=(t1c, replace(flair, pixels=InMemoryPixelSource(None)), adc)
        )
    )
    assert "Problem with the FLAIR: A file of this series is damaged." in text
    assert "FLAIR, now" not in text


def test_report_omits_image_of_unregistered_series(loader):
    pair = loader.get_series_pair(get_last_visit(loader), get_last_visit(loader).series[1])
    failed = Alignment.from_matrix(np.eye(4), "It did not register.")
    text = render_report_text(loader.with_case(loader.case.with_entry("alignments", pair, failed)))
    assert "Problem with the FLAIR: It did not register." in text
    assert "FLAIR, now" not in text


def test_report_with_oversized_impression_raises(loader):
    case = loader.case.with_entry("opinions", "v1", Opinion("x" * 100_001))
    with pytest.raises(InputError, match="at most 100,000"):
        render_report_text(loader.with_case(case))


@given(st.permutations(range(2)), st.tuples(*[st.sampled_from([-1, 1])] * 3))
def test_key_image_in_any_axis_order_uses_radiological_orientation(order, signs):
    affine = np.eye(4)
    affine[:3, :3] = (np.diag([1.0, 2.0, 5.0]) * signs)[:, [*order, 2]]
    shape = np.array([120, 60, 8])[[*order, 2]]
    affine[:3, 3] = -affine[:3, :3] @ (shape - 1) / 2
    grid = Grid(shape, affine)
    ball = compute_distances_mm(grid, (30, -20, 2.5)) < 9  # left and anterior
    series = make_series("s", Role.T1C, Volume(ball.astype(np.float32), grid), window=(0, 1))
    visit = Visit("v", None, "", (series,))
    case, lesion = Case(Patient("k", "", "", (visit,))).with_new_lesion()
    case = case.with_roi(lesion, visit, RoiKind.CORE, Mask(ball, grid))
    image = build_key_images(CaseLoader(case), lesion, visit, None, {})[0]
    bright_mm = (np.argwhere(image.grey > 128).mean(axis=0)[::-1] + 0.5) * (1, 2)
    assert (image.edges, image.size_mm) == (("R", "A", "L", "P"), (120, 120))
    assert bright_mm == pytest.approx((90, 40))
    assert image.outlines[RoiKind.CORE].mean(axis=(0, 1)) == pytest.approx((90, 40))


@pytest.mark.parametrize(("degrees", "expected_count"), [(0, 2), (6, 2), (60, 1)])
def test_key_image_draws_only_in_plane_diameters(loader, degrees, expected_count):
    centre = loader.load_regions("a", get_last_visit(loader))[RoiKind.CORE].centroid
    halves = 20 * np.array(
        [(np.cos(np.radians(degrees)), 0, np.sin(np.radians(degrees))), (0, 1, 0)]
    )
    diameters = Diameters(*(Line(tuple(centre - half), tuple(centre + half)) for half in halves))
    close_up = build_key_images(loader, "a", get_last_visit(loader), None, {"v1": diameters})[1]
    lengths_mm = np.linalg.norm(np.diff(close_up.diameters, axis=1), axis=2).ravel()
    assert lengths_mm == pytest.approx([40] * expected_count, rel=0.01)


def test_rendered_page_shows_lesion_and_contour_on_right(loader):
    page = pypdfium2.PdfDocument(render_report_pdf(loader, get_last_visit(loader)))[0]
    first = next(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    grey = np.array(first.get_bitmap().to_pil().convert("L"), float)
    assert np.argwhere(grey > 0.97 * grey.max())[:, 1].mean() > 0.55 * grey.shape[1]
    rgb = page.render(2, rev_byteorder=True).to_numpy()[:, 96:336].astype(int)  # the first column
    rgb = rgb[(rgb.max(axis=2) < 20).mean(axis=1) > 0.15]
    outline = np.argwhere(np.abs(rgb[..., :3] - (0xFF, 0x6A, 0x45)).max(axis=2) < 60)
    assert len(outline) > 30
    assert outline[:, 1].min() > 120


@given(st.text(st.characters(codec=None)), st.text())
def test_suggested_name_is_a_safe_file_name(name, id_):
    visit = Visit("v", DATES[0], "", ())
    suggested = suggest_report_filename(Case(Patient("k", name * 30, id_, (visit,))), visit)
    assert Path(suggested).name == PureWindowsPath(suggested).name == suggested
    assert re.fullmatch(r'report_[^<>:"/\\|?*.\x00-\x1f]*2019-04-18\.pdf', suggested)
    assert len(suggested.encode()) < 255


def test_pdf_path_adds_suffix_and_home_directory():
    assert resolve_pdf_path("~/a.PDF") == Path.home() / "a.PDF"
    assert resolve_pdf_path("Dr. X") == Path.home() / "Dr. X.pdf"
