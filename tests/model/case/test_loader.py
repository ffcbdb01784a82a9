from radiogui.io.catalogue import open_path
from radiogui.model.case.headless_input import create_loader
from tests.io.dicom.samples import make_slices, save_datasets


def test_echoes_of_one_acquisition_share_a_registration(tmp_path):
    scan = {"SeriesInstanceUID": "1.2.5", "RepetitionTime": 4000}
    save_datasets([*make_slices(EchoTime=12, **scan), *make_slices(EchoTime=100, **scan)], tmp_path)
    loader, _ = create_loader(open_path(tmp_path).patients[0])
    (visit,) = loader.case.patient.visits
    density, t2 = visit.series
    assert loader.get_series_pair(visit, density) == (t2.uid, t2.uid)

    save_datasets(make_slices(SeriesNumber=9, SeriesDescription="T1 GD"), tmp_path)
    loader, _ = create_loader(open_path(tmp_path).patients[0])
    (visit,) = loader.case.patient.visits
    density, t2, t1c = visit.series
    assert (
        loader.get_series_pair(visit, density)
        == loader.get_series_pair(visit, t2)
        == (t2.uid, t1c.uid)
    )
