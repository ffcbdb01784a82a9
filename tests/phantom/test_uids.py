from radiogui.io.catalogue import open_path


def test_phantom_uids_equal_those_of_the_first_release(sarcoma_directory):
    visit = open_path(sarcoma_directory).patients[0].visits[-1]
    assert (visit.uid, visit.series[0].uid) == (
        "2.25.75992758647687272847742427724989329682",
        "2.25.67511090570968121873429926003172328032",
    )
