"""Load the methods of the `radiogui.methods` entry point group, built-in and third-party."""

from importlib.metadata import EntryPoint, entry_points

from radiogui.analysis.methods.interface import Method
from radiogui.analysis.methods.plugins import guard_method, validate_method
from radiogui.core.questions import register_questions

ENTRY_POINT_GROUP = "radiogui.methods"

METHODS: dict[str, Method] = {}  # by name, in panel order
PLUGIN_ERRORS: list[str] = []  # one message per entry point that was rejected


def list_methods(question: str) -> list[Method]:
    """Return the methods that answer the question named ``question``, in panel order."""
    return [method for method in METHODS.values() if question in method.questions]


def _is_third_party(entry_point: EntryPoint) -> bool:
    return not entry_point.value.startswith("radiogui.")


def _load_methods() -> None:
    """Fill `METHODS` and `PLUGIN_ERRORS`. Built-in methods load first, and so keep their names."""
    methods: dict[str, Method] = {}
    for entry_point in sorted(
        entry_points(group=ENTRY_POINT_GROUP),
        key=lambda entry_point: (_is_third_party(entry_point), entry_point.name),
    ):
        try:
            method = validate_method(entry_point.load())
            if method.name in methods:
                raise ValueError(f"the method name {method.name!r} is already registered")
            register_questions(method.new_questions)
            methods[method.name] = guard_method(method) if _is_third_party(entry_point) else method
        except (Exception, SystemExit) as error:  # noqa: BLE001 - no plugin may prevent startup
            PLUGIN_ERRORS.append(
                f"The plugin {entry_point.name} ({entry_point.value}) was not loaded: "
                f"{type(error).__name__}: {error}"
            )
    METHODS.update(sorted(methods.items(), key=lambda item: item[1].sort_order))


_load_methods()
