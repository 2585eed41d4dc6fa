"""Formats that are not read: how each starts, its name, and what to give instead."""

import re
from pathlib import Path

from hypertaxa.readers.reading import SideFileError, UnknownFormatError

_START_BYTES = 4096
_ANNOTATE = "Annotate it with KofamScan, eggNOG-mapper, DRAM or Bakta, and give the result"
_UNPACK = "Unpack it: only gzip is read"
_AS_SBML = "Export the model as SBML, with COBRA's writeCbModel or cobrapy's write_sbml_model"
_FROM_BIOM = "Give the result of `biom convert --to-tsv`"

_BINARY = (
    (
        rb"PK\x03\x04.{26}[\da-f-]+/(data/|metadata\.yaml|VERSION|provenance/|checksums)",
        "a QIIME 2 artifact",
        "Give the table from `qiime tools export`",
    ),
    (rb"PK\x03\x04", "a zip archive, and no workbook", _UNPACK),
    (rb".{257}ustar", "a tar archive", "Unpack it, and give the folder"),
    (rb"BZh\d1AY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with zstd", _UNPACK),
    (rb"MATLAB \d", "a MATLAB file", _AS_SBML),
    (rb"\x89HDF", "HDF5, as a BIOM 2 table is", _FROM_BIOM),
    (rb"(RD[ABX]\d\n)?X\n\0\0\0", "an R object", "Export a table with write.csv, or a model as SBML"),
    (rb"SQLite format", "an SQLite database", "From anvi'o, give the result of `anvi-export-functions`"),
    (rb"ARROW1", "an Arrow or Feather file", "Write the table as Parquet"),
    (rb"%PDF", "a PDF", "Give the table itself"),
    (rb"(?!\xff\xfe|\xfe\xff)[^\n]{0,200}\0", "a binary file of no known format", "Give a table as UTF-8 text"),
)
_TEXT = (
    (
        rb"LOCUS  |ID   \S+;",
        "a GenBank or EMBL file",
        "Give Bakta's .tsv or .gff3, or annotate the proteins with KofamScan or eggNOG-mapper",
    ),
    (rb">\S[^\n]*\n[A-Za-z*-]+\s|@\S[^\n]*\n[ACGTN]+\s+\+", "a sequence file", _ANNOTATE),
    (rb"\{.*(Biological Observation Matrix|\"matrix_type\")", "a BIOM table", _FROM_BIOM),
    (rb"\{\s*\"genome\"\s*:\s*\{", "Bakta's JSON", "Give the .tsv or the .gff3 beside it"),
    (rb"(---\s+)?(!!omap|(- )?(metabolites|reactions):\s)", "a COBRA model in YAML", _AS_SBML),
    (
        rb"(K\d{5}\s+)?(#[^\n]*\n){0,3}# (target name +accession|hmm(search|scan) ::)",
        "a HMMER table, with no threshold for each KO",
        "Give KofamScan's result",
    ),
    (
        rb"(#[^\n]*\n)*[^\t\n]+\t[^\t\n]*[A-Za-z][^\t\n]*\t[\d.]+(\t\d+){7}\t[\de.-]+\t *[\de.+]+\s",
        "a table of BLAST or DIAMOND hits",
        "Keep the hits that you trust, and give a table with the columns gene and ko",
    ),
    (rb"[^\t\n]+\t[\da-f]{32}\t\d+\t", "InterProScan's result, which has no KOs", _ANNOTATE),
    (rb"\([^\n]*[,:][^\n]*[,;]", "a Newick tree", "Give it with --tree"),
)


def refuse_foreign(data: bytes, path: Path, *, trust_text: bool = False) -> None:
    """Raise if a file starts as a format that is not read. `trust_text` is for a user who has said how to read it."""
    start = data[:_START_BYTES].removeprefix(b"\xef\xbb\xbf")
    for formats, error in (_BINARY, UnknownFormatError), (() if trust_text else _TEXT, SideFileError):
        for pattern, name, remedy in formats:
            if re.match(pattern, start, re.DOTALL):
                raise error(f"{path}: this is {name}. {remedy}.")
