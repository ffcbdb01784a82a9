import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]


def test_wheel_outside_checkout_runs_demo_and_writes_report(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    site = tmp_path / "sité"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    script = (
        "import sys, radiogui.cli.main as m\n"
        "assert m.__file__.startswith(sys.argv[1])\n"
        "sys.exit(m.main(['demo', '--report', 'report.pdf', '--json']))"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", script, str(site)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(site)},
    )
    top_result = json.loads(output)["results"][0]
    assert (top_result["evidence"], top_result["verdict"]) == ("trained", "gbm")
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
