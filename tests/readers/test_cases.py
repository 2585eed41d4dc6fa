"""Made-up inputs in the layouts of other tools. `cases/expected.tsv` says what each should give."""

import csv
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from flows.cli import app
from hypertaxa import InputError

CASES = Path(__file__).with_name("cases")
with (CASES / "expected.tsv").open() as file:
    EXPECTED = {row["case"]: row for row in csv.DictReader(file, delimiter="\t")}
# The option that the message must print, for the cases that leave doubt.
ASKS = {
    "genome-ko-pairs": "--column genome=1",
    "picrust2-contrib": "--column genome=taxon",
    "strain-column": "--column genome=Strain",
    "mantis": "--column ko=Ref_Hits",
    "kos-present-column": "--column ko=kos_present",
}
NAMES = {
    "genbank-called-taxonomy": "GenBank.*Give Bakta's",
    "biom-json": "BIOM.*biom convert",
    "biom-hdf5": "BIOM.*biom convert",
    "hmmer-domtblout": "HMMER.*KofamScan",
    "taxonomy-qza": "QIIME 2.*qiime tools export",
    "cobra-mat": "MATLAB.*SBML",
    "diamond-hits": "DIAMOND.*gene and ko",
    "bakta-json": r"Bakta's JSON.*\.tsv",
    "cobra-yaml": "YAML.*SBML",
    "prokka-ec": "EC numbers and no KOs.*KofamScan",
}
# For the cases whose expectation is in words.
RIGHT = {
    "genome-ko-pairs": "kos: binA=3, binB=2, binC=2",
    "gapseq-folder": "reactions: binA=2",
    "checkm2-as-levels": "phylum: binA=Bacillota, binB=Pseudomonadota, binC=Bacillota",
    "long-table-abort": "hyperedges: bin_1=2, bin_2=2, bin_3=3",
}


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_is_read_or_asks_or_is_named(case, monkeypatch):
    monkeypatch.chdir(CASES / case)
    arguments = shlex.split(re.search(r"hypertaxa ([^>]*)", EXPECTED[case]["command"])[1])
    if case in NAMES | ASKS:
        assert EXPECTED[case]["wanted"] == ("name the format" if case in NAMES else "read, or ask")
        with pytest.raises(InputError, match=(NAMES | ASKS)[case]):
            CliRunner().invoke(app, arguments, catch_exceptions=False)
    if case not in NAMES:
        result = CliRunner().invoke(app, arguments + ASKS.get(case, "").split(), catch_exceptions=False)
        column, right = RIGHT.get(case, EXPECTED[case]["right"]).split(": ")
        rows = csv.DictReader(result.stdout.splitlines(), delimiter="\t")
        assert {f"{row['organism']}={row[column]}" for row in rows} == set(right.split(", "))


def test_arrow_never_holds_pythons_bytes(monkeypatch):
    """One of its threads could let go of them while Python exits, which aborts the process."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    from hypertaxa.readers import columns
    from hypertaxa.readers.formats import read_file

    buffers, handlers = [], []
    reader, options = pa.BufferReader, arrow_csv.ParseOptions
    monkeypatch.setattr(columns, "_BYTES_WORTH_ARROW", 0)
    monkeypatch.setattr(pa, "BufferReader", lambda data: buffers.append(data) or reader(data))
    monkeypatch.setattr(
        arrow_csv, "ParseOptions", lambda **given: handlers.extend(filter(callable, given.values())) or options(**given)
    )
    assert len(read_file(CASES / "long-table-abort/long.tsv").rows) == 7
    assert [buffer.is_mutable for buffer in buffers] == [True]  # Python's bytes are not.
    assert not handlers


def test_inspect_of_a_small_long_table_starts_no_arrow():
    code = "import sys; from flows.cli import app; app(sys.argv[1:], standalone_mode=False); "
    code += "sys.exit('pyarrow' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "inspect", CASES / "long-table-abort/long.tsv"], check=True, capture_output=True
    )
