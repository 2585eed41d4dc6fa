"""Where the real cohorts lie in DATA, the folder of reference data that the benchmarks are given."""

from pathlib import Path
from typing import Any

from hypertaxa import Cohort, read

MAP = "kegg/kgml/ko01100_2022-03-17.xml.gz"
ARCHAEA = {  # PICRUSt2's archaeal reference.
    "kos": "user/picrust2/archaea_reference_ko.txt.gz",
    "taxonomy": "user/picrust2/archaea_reference_taxonomy.tsv",
    "metadata": "user/picrust2/archaea_reference_metadata.csv.gz",
    "tree": "user/picrust2/archaea_reference_tree.nwk",
}


def read_kegg(data: Path, taxonomy: str = "taxonomy.tsv") -> Cohort:
    return read(data / "kegg/cohort.parquet", taxonomy=data / "kegg" / taxonomy)


def read_archaea(data: Path, parts: list[str], **options: Any) -> Cohort:
    """With those `parts` of `ARCHAEA` beside the KOs. `options` are those of `read`."""
    return read(data / ARCHAEA["kos"], **{part: data / ARCHAEA[part] for part in parts}, **options)


def read_genomes(data: Path, name: str, **options: Any) -> Cohort:
    """The cohort fox, ocean or img, with its metadata. `options` are those of `read`."""
    folder = data / "cohorts" / name
    return read(folder / "kos.parquet", metadata=folder / "metadata.tsv", **options)
