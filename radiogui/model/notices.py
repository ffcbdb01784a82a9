"""Read the licence notices of the resources shipped with radiogui."""

from radiogui.io.directories import get_resource_path


def read_notices() -> list[str]:
    return [file.read_text("utf-8") for file in sorted(get_resource_path("notices").glob("*.txt"))]
