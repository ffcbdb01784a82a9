from dataclasses import replace

import pytest

from radiogui.core.card import ConfoundChecks
from radiogui.core.errors import InputError, StorageError
from radiogui.model.classification import library


def get_active_classifier(synthetic_patient=False, method="core-oedema"):
    return library.find_classifier(method, "gbm-met", synthetic_patient)


def make_user_classifier(**card):
    shipped = get_active_classifier()
    return replace(shipped, card=replace(shipped.card, name="Ours", **card), fallback=None)


def test_added_classifier_is_active_until_replaced_or_removed():
    shipped = get_active_classifier()
    entry = library.add_classifier(make_user_classifier())
    assert get_active_classifier().card.name == "Ours"
    assert [e.in_use for e in library.list_entries() if e.path == entry.path] == [True]
    library.select_entry(library.list_entries()[0])
    assert get_active_classifier().digest == shipped.digest
    library.select_entry(entry)
    library.remove_entry(entry)
    assert get_active_classifier().digest == shipped.digest and not entry.path.exists()


def test_synthetic_classifier_is_never_active_for_real_patient():
    shipped = get_active_classifier()
    library.add_classifier(make_user_classifier(synthetic=True))
    assert (get_active_classifier().digest, get_active_classifier(True).card.name) == (
        shipped.digest,
        "Ours",
    )
    assert (
        get_active_classifier(False, "shape") is None
        and get_active_classifier(True, "shape").card.synthetic
    )


@pytest.mark.parametrize(
    "card", [{"checks": ConfoundChecks(19, 0.5)}, {"method": ""}, {"question": ""}]
)
def test_added_unusable_classifier_is_not_activated(card):
    assert not library.add_classifier(make_user_classifier(**card)).in_use
    assert get_active_classifier().card.name != "Ours"


def test_export_and_import_keep_one_copy(tmp_path):
    entry = library.add_classifier(make_user_classifier())
    library.export_classifier(entry, tmp_path / "out")
    assert library.import_classifier(tmp_path / "out").path == entry.path


def test_damaged_classifier_is_listed_and_has_no_fallback():
    library.add_classifier(make_user_classifier()).path.write_bytes(b"junk")
    assert "damaged" in library.list_entries()[-1].problem
    with pytest.raises(InputError, match="damaged"):
        get_active_classifier()


def test_library_with_newer_version_is_not_modified(home):
    classifier, choices = make_user_classifier(), home / "classifiers" / "in-use.json"
    choices.write_text(newer := '{"version": 2, "chosen": {}}')
    with pytest.raises(StorageError, match="newer"):
        library.add_classifier(classifier)
    assert choices.read_text() == newer
