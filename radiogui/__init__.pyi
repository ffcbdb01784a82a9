from radiogui.model.api import *  # noqa: F403

__version__: str
DISCLAIMER: str
