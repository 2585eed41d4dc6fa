"""An install without the development tools has all that a run needs."""

import tomllib
from pathlib import Path

from packaging.requirements import Requirement


def test_what_dask_imports_for_a_certificate_is_required():
    """None of our modules imports it, so it looks unused."""
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert "cryptography" in {Requirement(line).name for line in project["dependencies"]}
