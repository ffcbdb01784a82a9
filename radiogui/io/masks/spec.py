"""Parse the ``FILE[:LABELS]`` syntax that names a mask."""

import re


def list_spec_splits(spec: str) -> list[tuple[str, str]]:
    """List each possible (file, labels) of ``spec``, longest file first: either may have colons."""
    ends = (len(spec), *reversed([colon.start() for colon in re.finditer(":", spec)]))
    return [(spec[:end], spec[end + 1 :].strip()) for end in ends]
