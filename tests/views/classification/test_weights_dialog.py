from radiogui.io.networks import pretrained
from radiogui.views.classification.weights_dialog import WeightsDialog


def test_weights_dialog_downloads_only_after_button_click(qtbot, jobs, monkeypatch, home):
    fetched = []

    def fake_fetch(name, progress):
        fetched.append(name)
        (home / "networks" / f"{name}_0.safetensors").touch()

    monkeypatch.setattr(pretrained, "download_weights", fake_fetch)
    dialog = WeightsDialog(jobs)
    qtbot.addWidget(dialog)
    dialog.open()
    assert "timm/inception_v3.tv_in1k" in dialog.download_label.text()
    assert jobs.idle and not fetched
    with qtbot.waitSignal(dialog.installed):
        dialog.download_button.click()
    assert fetched == ["inception"]
    assert "Inception v3: installed" in dialog.status_label.text()
    assert not dialog.download_button.isEnabled()


def test_weights_dialog_with_empty_directory_shows_error(qtbot, jobs, tmp_path):
    dialog = WeightsDialog(jobs)
    qtbot.addWidget(dialog)
    dialog.install_from_directory(tmp_path)
    qtbot.waitUntil(lambda: "holds no .safetensors" in dialog.error_label.text())
