"""Check the import graph, including function-level and TYPE_CHECKING imports."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_import_graph_of_package_has_no_cycle():
    graph = grimp.build_graph("radiogui", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert imports["radiogui.model.case.session"]
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(f"Import cycle: {' imports '.join(reversed(error.args[1]))}")
