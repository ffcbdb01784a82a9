from importlib import metadata

import pytest

from installer.notices import Component, list_components, load_licence_texts


def test_licence_texts_cover_the_components_of_qt_and_typst():
    components = [
        *list_components(metadata.distribution("PySide6_Essentials")),
        *list_components(metadata.distribution("typst")),
    ]
    assert any(component.name.startswith("typst-pdf ") for component in components)
    texts = dict(text.split("\n\n", 1) for text in load_licence_texts(components))
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in texts["LGPL-3.0-only"]
    assert "Permission is hereby granted, free of charge" in texts["MIT"]
    assert "embed this font" in texts["Font-exception-2.0"]


def test_licence_texts_raise_for_an_unknown_identifier():
    with pytest.raises(KeyError, match="Proprietary"):
        load_licence_texts([Component("example", "Example", "MIT AND Proprietary")])
