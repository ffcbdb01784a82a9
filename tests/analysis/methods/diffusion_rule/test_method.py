import datetime as dt
from dataclasses import replace

import numpy as np
import pytest

from radiogui.analysis.methods.diffusion_rule import extract_features
from radiogui.analysis.methods.interface import ExtractionRequest
from radiogui.core.grid import Grid
from radiogui.core.history import History, Therapy, Treatment
from radiogui.core.method_input import MethodInput, RoiKind, Timepoint
from radiogui.core.records import Role
from radiogui.core.volume import Mask, Volume
from radiogui.io.template import load_template
from tests.geometry import compute_distances_mm

DAY = dt.date(2024, 6, 1)
CENTRE = np.array([35, 10, 30])
FINE = Grid.from_spacing((60, 60, 60), 1, CENTRE - 29.5)
HEAD = Grid.from_spacing((70, 80, 30), (2, 2, 3), (-69, -70, -10))


FINE_MM, HEAD_MM = compute_distances_mm(FINE, CENTRE), compute_distances_mm(HEAD, CENTRE)


def make_ring_volume(grid, inner_mm, centre, rim, brain):
    radius = FINE_MM if grid is FINE else HEAD_MM
    noise = np.random.default_rng(0).normal(1, 0.01, grid.shape)
    values = np.select([radius < inner_mm, radius < 18], [centre, rim], brain)
    return Volume((values * noise).astype(np.float32), grid)


def make_method_input(
    adc, fa=None, centre=2.4, white=0.75, inner_mm=10, t1=90, b=1000, roles=tuple(Role)
):
    """Return a ring-enhancing lesion of radius 18 mm, in the template's frame."""
    volumes = {
        Role.ADC: make_ring_volume(HEAD, inner_mm, centre / 1000, adc / 1000, white / 1000),
        Role.T1C: make_ring_volume(FINE, inner_mm, 50, 200, 100),
        Role.T1: make_ring_volume(HEAD, inner_mm, 50, t1, 100),
    } | ({Role.FA: make_ring_volume(HEAD, inner_mm, 0.05, fa, 0.45)} if fa else {})
    volumes = {role: volume for role, volume in volumes.items() if role in roles}
    visit = Timepoint(volumes, {RoiKind.CORE: Mask(FINE_MM < 18, FINE)}, DAY, b, np.eye(4))
    return MethodInput((visit,), template=load_template())


def apply_rule(method_input):
    return extract_features(method_input, ExtractionRequest())


def test_rule_measures_rim_centre_and_white_matter_separately():
    actual = apply_rule(make_method_input(1.0, 0.22))
    expected = {
        "rim_adc_mm2_s": 1e-3,
        "centre_adc_mm2_s": 2.4e-3,
        "white_matter_adc_mm2_s": 0.75e-3,
        "rim_fa": 0.22,
        "white_matter_fa": 0.45,
    }
    measured = {item.key: item.value for item in actual.measurements}
    assert {key: measured[key] for key in expected} == pytest.approx(expected, rel=0.01)
    marks = [trace.x[0] for trace in actual.plots[0].traces if trace.kind == "points"]
    assert marks == pytest.approx([1.13, 1.38, 1.0], abs=0.01)


@pytest.mark.parametrize(
    ("adc", "fa", "verdict"),
    [
        (1.13, None, "tumour"),
        (1.38, None, "treatment-effect"),
        (1.25, None, "indeterminate"),
        (1.25, 0.25, "indeterminate"),
        (1.0, 0.16, "tumour"),
        (1.5, 0.12, "treatment-effect"),
        (1.0, 0.12, "indeterminate"),
        (1.5, 0.22, "indeterminate"),
    ],
)
def test_rule_verdict_follows_published_means(adc, fa, verdict):
    actual = apply_rule(make_method_input(adc, fa))
    assert (actual.rule_verdict.verdict, actual.abstention_reason) == (verdict, "")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"b": 2000}, "b = 2000"),
        ({"b": 500}, "b = 500"),
        ({"b": None, "white": 0.68}, "b value is unknown"),
        ({"white": 0.3}, "white matter reads 0.30"),
        ({"inner_mm": 16.5}, "too thin"),
        ({"t1": 140}, "blood"),
        ({"t1": 200}, "blood"),
        ({"adc": 2.8}, "not that of solid tissue"),
    ],
)
def test_rule_with_out_of_scope_input_abstains_and_measures(changes, message):
    actual = apply_rule(make_method_input(**{"adc": 1.0} | changes))
    assert message in actual.abstention_reason
    assert actual.rule_verdict.verdict == "indeterminate"
    assert "centre_adc_mm2_s" in actual.names
    assert not any("lies" in plot.title for plot in actual.plots)


def test_rule_with_excluded_t1_still_detects_blood():
    method_input = make_method_input(1.0, t1=160)
    volumes = dict(method_input.current.volumes)
    visit = replace(
        method_input.current, volumes=volumes, excluded_volumes={Role.T1: volumes.pop(Role.T1)}
    )
    assert "blood" in apply_rule(replace(method_input, timepoints=(visit,))).abstention_reason


@pytest.mark.parametrize(
    ("white", "verdict", "reason"),
    [
        (0.75, "tumour", "mean for tumour"),
        (0.6, "indeterminate", "b value is unknown"),
        (0, "indeterminate", "no normal white matter"),
    ],
)
def test_rule_with_unknown_b_value_requires_normal_white_matter(white, verdict, reason):
    method_input = make_method_input(1.0, white=white, b=None)
    unregistered = replace(
        method_input, timepoints=(replace(method_input.current, to_template=None),)
    )
    for lean in (apply_rule(method_input).rule_verdict, apply_rule(unregistered).rule_verdict):
        assert lean.verdict == verdict and reason in lean.reason


@pytest.mark.parametrize(
    ("start", "end", "abstains"),
    [(-60, None, True), (-200, -30, True), (-500, -300, False), (10, None, False)],
)
def test_rule_abstains_only_while_bevacizumab_is_active(start, end, abstains):
    course = Treatment(
        Therapy.BEVACIZUMAB, DAY + dt.timedelta(start), end and DAY + dt.timedelta(end)
    )
    actual = apply_rule(replace(make_method_input(1.0), history=History(treatments=(course,))))
    assert ("Bevacizumab" in actual.abstention_reason) == abstains


def test_rule_with_central_restriction_reports_necrosis():
    assert "favours necrosis" in apply_rule(make_method_input(1.5, centre=0.55)).rule_verdict.reason
    assert "favours necrosis" not in apply_rule(make_method_input(1.5)).rule_verdict.reason


def test_rule_without_t1c_does_not_report_necrosis_as_treatment_effect():
    only_adc = {"roles": [Role.ADC], "inner_mm": 12}
    assert (
        apply_rule(make_method_input(1.0, centre=1.0, **only_adc)).rule_verdict.verdict == "tumour"
    )
    assert (
        apply_rule(make_method_input(1.0, centre=2.4, **only_adc)).rule_verdict.verdict
        == "indeterminate"
    )
    assert (
        apply_rule(
            make_method_input(1.0, centre=2.8, roles=[Role.ADC], inner_mm=14)
        ).rule_verdict.verdict
        == "indeterminate"
    )
