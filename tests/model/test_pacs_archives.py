"""Retrieve irregular studies from dcmqrscp and Orthanc on loopback."""

from dataclasses import replace

import pydicom
import pytest

from radiogui.core.pacs import RetrievalMethod, StudyQuery
from radiogui.io.catalogue import open_path
from radiogui.io.pacs.contexts import build_get_contexts
from radiogui.model import pacs
from tests.io.dicom.samples import make_ramp, make_slices
from tests.io.pacs.servers import start_dcmqrscp, start_orthanc

PRIVATE_CLASS = "1.2.826.0.1.3680043.8.498.77"
LABEL_MAP_CLASS = "1.2.840.10008.5.1.4.1.1.66.7"
NAME = "MÜLLER^ANNA"
EACH_RETRIEVAL = pytest.mark.parametrize("retrieval", RetrievalMethod)


def build_series(study_number, patient_id, slice_count=3, **attributes):
    defaults = {
        "SpecificCharacterSet": "ISO_IR 100",
        "StudyInstanceUID": f"1.3.{study_number}",
        "AccessionNumber": f"B{study_number}",
        "StudyDate": f"202{study_number}0301",
        "PatientID": patient_id,
        "PatientName": NAME,
    }
    return make_slices(make_ramp((5, 4, slice_count)), **defaults | attributes)


def build_archive():
    """Study 1 has non-image objects before and among its images; studies 2 to 5 share an ID."""
    images = build_series(1, "P-1", 4)
    other = {"Modality": "OT", "SeriesNumber": 99, "SeriesDescription": "Vendor data"}
    datasets = [
        *build_series(1, "P-1", 1, SOPClassUID=PRIVATE_CLASS, **other),
        *images[:2],
        *build_series(
            1,
            "P-1",
            1,
            SOPClassUID=f"{PRIVATE_CLASS}.1",
            SeriesInstanceUID=images[0].SeriesInstanceUID,
        ),
        *images[2:],
        *build_series(1, "P-1", 1, SOPClassUID=LABEL_MAP_CLASS, Modality="SEG", SeriesNumber=98),
        *build_series(2, "P-2", PatientBirthDate="19610203"),
        *build_series(3, "P-2", PatientName="MUELLER^ANNA", StudyDescription="Schädel"),
        *build_series(4, "P-2", PatientName="Müller^Anna"),
        *build_series(5, "P-2", PatientBirthDate="19600203"),
    ]
    for dataset in datasets:
        if dataset.SOPClassUID.startswith(PRIVATE_CLASS):
            del dataset.PixelData, dataset.Rows, dataset.Columns
    return datasets


@pytest.fixture(scope="module")
def orthanc(tmp_path_factory):
    with start_orthanc(tmp_path_factory.mktemp("orthanc"), build_archive()) as server:
        yield server


@pytest.fixture(scope="module")
def dcmqrscp(tmp_path_factory):
    with start_dcmqrscp(tmp_path_factory.mktemp("dcmqrscp"), build_archive()) as server:
        yield server


@pytest.fixture(params=["orthanc", "dcmqrscp"])
def server(request):
    return request.getfixturevalue(request.param)


def find_study(server, study_number):
    (study,) = pacs.search_studies(server, StudyQuery(accession=f"B{study_number}")).studies
    return study


def read_sop_classes(directory):
    return [pydicom.dcmread(file).SOPClassUID for file in directory.rglob("*.dcm")]


@EACH_RETRIEVAL
def test_study_with_private_sop_classes_opens_and_names_what_is_missing(server, retrieval):
    retrieved = pacs.retrieve_study(replace(server, retrieval=retrieval), find_study(server, 1), 0)
    (patient,) = open_path(retrieved.directory).patients
    (series,) = patient.visits[0].series
    assert (series.pixels.read_volume(series.role).data == make_ramp((5, 4, 4))).all()
    sop_classes = read_sop_classes(retrieved.directory)
    assert len(sop_classes) == 7 or (server.name, retrieval) != ("Orthanc", RetrievalMethod.MOVE)
    assert (PRIVATE_CLASS in sop_classes) != ("1 of 1 in series 99" in "".join(retrieved.missing))
    assert bool(retrieved.missing) == (len(sop_classes) < 7)


def test_first_c_get_proposes_label_map_segmentation():
    assert LABEL_MAP_CLASS in {context.abstract_syntax for context in build_get_contexts()}


@EACH_RETRIEVAL
def test_count_one_too_high_is_settled_by_the_instance_list(server, retrieval):
    study = replace(find_study(server, 5), instance_count=4)
    retrieved = pacs.retrieve_study(replace(server, retrieval=retrieval), study, 0)
    assert len(read_sop_classes(retrieved.directory)) == 3 and not retrieved.missing


def test_prior_with_another_spelling_joins_the_patient_once_confirmed(server):
    retrieved = pacs.retrieve_study(server, find_study(server, 5))
    assert [prior.uid for prior in retrieved.unconfirmed_priors] == ["1.3.3"]
    (warning,) = retrieved.missing
    assert "2022-03-01 has the same ID but another birth date" in warning
    (patient,) = open_path(retrieved.directory).patients
    assert [visit.uid for visit in patient.visits] == ["1.3.4", "1.3.5"]
    pacs.retrieve_priors(server, retrieved, retrieved.unconfirmed_priors)
    (patient,) = open_path(retrieved.directory).patients
    assert [visit.uid for visit in patient.visits] == ["1.3.3", "1.3.4", "1.3.5"]
    assert (patient.name, patient.visits[0].description) == (NAME, "Schädel")
    (series,) = patient.visits[0].series
    assert (series.pixels.read_volume(series.role).data == make_ramp((5, 4, 3))).all()
    (patient,) = open_path(pacs.retrieve_study(server, find_study(server, 5)).directory).patients
    assert len(patient.visits) == 2


def test_search_capped_by_orthanc_keeps_its_matches(tmp_path):
    with start_orthanc(tmp_path, build_archive(), LimitFindResults=2) as server:
        matches = pacs.search_studies(server, StudyQuery(patient_id="P-2"))
        assert len(matches.studies) == 2 and matches.truncated
        retrieved = pacs.retrieve_study(server, find_study(server, 5))
    assert "capped the search for priors" in retrieved.missing[-1]
