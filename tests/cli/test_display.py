from radiogui.cli import display


def test_missing_qt_library_message_names_its_package(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setattr(display, "_can_load_library", lambda library: "cursor" not in library)
    assert "sudo apt install libxcb-cursor0`" in display.check_qt_libraries(on_screen=True)
    assert not display.check_qt_libraries(on_screen=False)
