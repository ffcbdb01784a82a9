"""Test the stored keys and the digests that depend on them."""

import datetime as dt
import hashlib
from dataclasses import fields, is_dataclass, replace
from typing import get_args

import pytest

from radiogui.core.case import Case, SeriesPair
from radiogui.core.cohort import Cohort
from radiogui.core.history import History, Therapy, Treatment, Tumour
from radiogui.core.pacs import PacsServer
from radiogui.core.results import Measurement
from radiogui.io.storage.digest import hash_values
from radiogui.io.storage.schema import DECODE_ERRORS, SCHEMA, deserialize, get_stored_fields


def collect_dataclasses(value_type):
    if is_dataclass(value_type):
        yield value_type
        children = [field_type for _, field_type in get_stored_fields(value_type).values()]
    else:
        children = get_args(value_type)
    for child in children:
        yield from collect_dataclasses(child)


@pytest.mark.parametrize("cls", SCHEMA)
def test_schema_has_one_distinct_key_for_each_field(cls):
    keys = SCHEMA[cls].split()
    assert len(keys) == len(set(keys)) == len(fields(cls))


@pytest.mark.parametrize("root", [Case, Cohort, PacsServer])
def test_schema_lists_every_dataclass_reachable_from_a_saved_type(root):
    assert set(collect_dataclasses(root)) <= SCHEMA.keys()


@pytest.mark.parametrize(
    "data", [[], {"tumour": "cyst"}, {"treatments": {}}, {"treatments": [{}]}, {"histology": 3}]
)
def test_deserialize_rejects_data_of_the_wrong_type(data):
    with pytest.raises(DECODE_ERRORS):
        deserialize(data, History)


def test_hash_values_equals_the_digest_of_the_text_that_version_1_hashed():
    history = History(Tumour.GLIOMA, treatments=(Treatment(Therapy.SURGERY, dt.date(2025, 2, 3)),))
    text = (
        "[History(tumour=<Tumour.GLIOMA: 'glioma'>, histology='', known_primary=None, "
        "primary_site='', treatments=(Treatment(therapy=<Therapy.SURGERY: 'surgery'>, "
        "start=datetime.date(2025, 2, 3), end=None, detail=''),), never=()), 1, "
        "SeriesPair(moving='a', fixed='b')]"
    )
    expected = hashlib.sha256(text.encode()).hexdigest()
    assert hash_values(history, 1, SeriesPair("a", "b")) == expected
    assert hash_values(replace(history, non_enhancing=True), 1, SeriesPair("a", "b")) != expected


def test_hash_values_ignores_mapping_order_and_int_for_float():
    first, second = Measurement("k", "", 3), Measurement("k", "", 3.0)
    assert hash_values({"a": first, "b": 1}) == hash_values({"b": 1, "a": second})
