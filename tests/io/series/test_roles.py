"""Test role detection on realistic names and headers. Expected roles are model-labelled."""

# ruff: noqa: RUF001

import pytest

from radiogui.core.case import Case
from radiogui.core.records import Role
from radiogui.io.catalogue import open_path
from radiogui.io.series.names import SeriesName
from radiogui.io.series.roles import AcquisitionParameters, detect_role
from tests.io.dicom.samples import (
    make_ramp,
    make_slices,
    read_all_series,
    read_single_series,
    save_datasets,
)

NAMES = {
    "t1": "t1_mprage_sag_p2_iso | Ax T1 FLAIR | sT1W_3D_TFE | T1 SANS GADO | T1 ohne KM"
    " | T1 sin contraste | T1 senza mdc | T1 PRE | T1 nativ | AX T1 POST OP | "
    "T1WI 平扫 | Т1 без контраста | T1 pre-Gd | 3DT1 | Sag FSPGR BRAVO | T1 COR | "
    "t1_tirm_cor_dark-fluid | T1 w/o contrast | T1 FA15 | T1 non-contrast | T1 "
    "vor KM | T1 prä KM | T1 造影前 | T1 C- | T1 post fossa | T1 s/c | T1 -C | T1 Gd(-) | "
    "T1 Gd- | T1 KONTRASTSIZ | T1 utan kontrast | T1 voor contrast | T1 非造影 | T1 增强前 | "
    "T1 비조영 | T1 non enhanced | T1 sans produit de contraste | T1 senza mezzo di contrasto | "
    "T1 antes de contraste | T1 before contrast | T1 high contrast | T1 FOV 24 cm",
    "t1c": "AX T1 +C | T1 C+ | T1 GADO | t1_mpr_tra_KM | T1 avec injection | T1 con "
    "contraste | T1 mdc | Ax T1 POST | T1W_3D_Gd | T1WI增强 | 造影 T1 | T1 조영증강 | Т1 "
    "с контрастом | t1ce | T1c | CE-T1 | MPRAGE+Gad | T1 pós-contraste | "
    "T1_PostGd | 3D T1 FS C | ceT1 | T1 nach KM | AX T1 GAD SUBDURAL | T1W_SE+K | "
    "T1 s KL | T1 POSTCON | AX T1 PG | t1_tra_cm | T1 Multihance | T1 K.M. | T1 C+ SUB-MM | "
    "T1 kontrastlı | T1-C | T1-Gd | T1 z kontrastem | Т1 +К",
    "t2": "t2_tse_tra | Ax T2 PROPELLER | T2W_TSE | AX T2 +C | T2WI | Т2 акс | "
    "eT2W_MVXD | AXT2 | 3DT2",
    "flair": "t2_tirm_tra_dark-fluid | Ax T2 FLAIR | 3D_Brain_VIEW_FLAIR | "
    "t2_spc_da-fl_sag | T2水抑制 | FLAIR +C",
    "dwi": "ep2d_diff_3scan_trace | Ax DWI b1000 | DIFUSION | Diffusion TRA | 弥散 | "
    "isoDWI | DTI_TRACEW",
    "adc": "ep2d_diff_3scan_trace_ADC | dADC | Apparent Diffusion Coefficient (mm2/s) | "
    "Carte CDA | DTI_MD",
    "fa": "DTI_FA | Fractional Aniso. | FA",
    "rcbv": "rCBV | relCBV_corrected | Perfusion CBV map | Cerebral Blood Volume",
    "other": "AAHead_Scout | 3-Plane Loc | Survey | SWI_Images | T2* GRE | "
    "t2_fl2d_tra_hemo | TOF_3D | eADC | DTI_ColFA | Exponential Apparent "
    "Diffusion Coefficient | rCBF | T1 SUB | t2_ciss | STIR | T1 MIP | ",
}


@pytest.mark.parametrize("role", NAMES)
def test_role_is_recognised_from_name_alone(role):
    actual = {
        name: detect_role(AcquisitionParameters(SeriesName(name)))
        for name in NAMES[role].split(" | ")
    }
    assert {name: actual_role for name, actual_role in actual.items() if actual_role != role} == {}


@pytest.mark.parametrize(
    ("role", "name", "sequence", "timing", "overrides"),
    [
        ("flair", "AX T2", "SE\\IR", (9000, 120, 2500), {}),
        ("t2", "AX T1", "SE", (4500, 100, 0), {}),
        ("t1", "AX FLAIR", "SE\\IR", (2000, 9, 860), {}),
        ("t1", "AX T2", "SE", (500, 12, 0), {}),
        ("t2", "AX FLAIR", "SE", (4000, 100, 0), {"InversionTime": 0}),
        ("flair", "AX FLAIR", "SE", (9000, 100, 0), {}),
        ("flair", "", "IR", (11000, 125, 0), {}),
        ("other", "", "SE", (3000, 12, 0), {}),
        ("other", "", "SE\\IR", (4000, 70, 200), {}),
        ("other", "", "GR", (600, 20, 0), {}),
        ("other", "", "GR", (5.5, 2.4, 0), {"FlipAngle": 55}),
        ("other", "", "GR", (21, 3.4, 0), {"AngioFlag": "Y"}),
        ("t1", "", "GR\\IR", (2300, 2.9, 900), {"ContrastBolusAgent": "none"}),
        ("t1c", "", "GR", (8, 3, 0), {"ContrastBolusAgent": "15 ml"}),
        ("t1", "T1 PRE", "GR", (8, 3, 0), {"ContrastBolusAgent": "Gadovist"}),
        (
            "t1",
            "T1",
            "GR",
            (8, 3, 0),
            {
                "ContrastBolusAgent": "Gd",
                "ContrastBolusStartTime": "101500",
                "AcquisitionTime": "100500",
            },
        ),
        ("other", "T1", "GR", (8, 3, 0), {"Modality": "CT"}),
        ("other", "T1", "GR", (8, 3, 0), {"ImageType": ["ORIGINAL", "PRIMARY", "P"]}),
        ("t1c", "CE 3D DIFFERENT", "GR", (8, 3, 0), {}),
    ],
)
def test_acquisition_parameters_override_name(tmp_path, role, name, sequence, timing, overrides):
    keywords = ("RepetitionTime", "EchoTime", "InversionTime")
    times = {keyword: ms for keyword, ms in zip(keywords, timing, strict=True) if ms}
    datasets = make_slices(
        make_ramp((2, 2, 2)),
        SeriesDescription=name,
        ScanningSequence=sequence,
        **times,
        **overrides,
    )
    assert read_single_series(save_datasets(datasets, tmp_path)).role == role


def test_candidates_prefer_complete_thin_original_series(tmp_path):
    def make_t1c(number, name, count, step, **overrides):
        data = make_ramp((2, 2, count))
        return make_slices(
            data,
            spacing=(80, 80),
            step=step,
            SeriesNumber=number,
            SeriesDescription=name,
            **overrides,
        )

    incomplete = make_t1c(5, "T1 GD thinner", 100, 1.5)
    del incomplete[50]
    reformat = make_t1c(4, "T1 GD", 80, 2, ImageType=["DERIVED", "PRIMARY", "MPR"])
    save_datasets(
        [
            *make_t1c(1, "T1 GD", 30, 5),
            *make_t1c(2, "T1 GD", 75, 2),
            *make_t1c(3, "T1 GD", 12, 1),
            *reformat,
            *incomplete,
        ],
        tmp_path,
    )
    (patient,) = open_path(tmp_path).patients
    assert [s.number for s in Case(patient).list_candidates(patient.visits[0], Role.T1C)] == [
        2,
        1,
        4,
        3,
        5,
    ]


def test_t1_acquired_after_t1c_is_t1c(tmp_path):
    scans = [("T1", "0900"), ("T1 GD", "0915"), ("T1", "0920"), ("T1 PRE", "0925"), ("T1", "")]
    for number, (name, time) in enumerate(scans, 1):
        named = {"SeriesNumber": number, "SeriesDescription": name}
        save_datasets(make_slices(AcquisitionTime=time and f"{time}00", **named), tmp_path)
    assert [series.role for series in read_all_series(tmp_path)] == ["t1", "t1c", "t1c", "t1", "t1"]
