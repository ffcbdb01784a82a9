"""Give the window and the command line access to the method plugins' status."""

from radiogui.analysis.methods.registry import PLUGIN_ERRORS


def list_plugin_errors() -> list[str]:
    """Return one message per rejected plugin. The others are registered by now."""
    return list(PLUGIN_ERRORS)
