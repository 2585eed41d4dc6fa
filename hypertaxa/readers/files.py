"""Finding input files, loading their bytes, and naming a genome after its file."""

import gzip
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from hypertaxa.errors import InputError

PathLike = str | os.PathLike[str]

MAX_BYTES = 4 << 30
# Real tables shrink up to about 100 times, and gzip's best is 1,030.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64 << 20

_RESULTS_MARK = "work/hypertaxa.json"
_SEQUENCES = "fa|faa|fas|fasta|ffn|fna|pep|gb|gbk|gbff|gff|gff3"
_EXTENSIONS = re.compile(
    rf"(?<=.)(\.({_SEQUENCES}|gz|txt|tsv|csv|tab|out|list|xml|sbml|kgml|json|hif|parquet|pkl|emapper|annotations?"
    r"|eggnog|kos?|user_ko|kofam|kofamscan|koala|blastkoala|ghostkoala|detail|detail-tsv|mapper|functions))+$",
    re.IGNORECASE,
)
# What annotation tools and people leave beside the results.
_BYSTANDERS = re.compile(
    rf".*\.({_SEQUENCES}|fq|fastq|fai|bam|sam|db|log|err|md|md5|html|pdf|png|svg|py|r|sh|ipynb|ya?ml|nwk|tree"
    r"|hits|seed_orthologs|orthologs|pfam|annotations\.xlsx)(\.gz)?|(readme|licen[cs]e|md5sum).*|[rt]rnas\.tsv"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)


def as_paths(inputs: PathLike | Iterable[PathLike] | None) -> list[Path]:
    if inputs is None:
        return []
    return [Path(item).expanduser() for item in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]


def candidates(folder: Path) -> Iterator[Path]:
    """The files under a folder that may hold genomes, in order of name. A run's own results are not among them."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from None
    for path in entries:
        if path.name.startswith((".", "~$", "__MACOSX")):
            continue
        if not path.is_dir():
            if not _BYSTANDERS.fullmatch(path.name):
                yield path
        elif not folder.resolve().is_relative_to(path.resolve()) and not (path / _RESULTS_MARK).exists():
            yield from candidates(path)


def load(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzipped."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: it is larger than the limit of {MAX_BYTES >> 30} GiB. Split it.")
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    return _unpack(data, path) if data.startswith(b"\x1f\x8b") else data


def _unpack(packed: bytes, path: Path) -> bytes:
    limit = min(max(FREE_EXPANSION_BYTES, MAX_EXPANSION * len(packed)), MAX_BYTES)
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(packed)) as stream:
            while unpacked.write(stream.read(1 << 20)):
                if unpacked.tell() > limit:
                    raise InputError(
                        f"{path}: it unpacks to more than {limit >> 20:,} MiB, as a compression bomb does. The limit "
                        f"is {MAX_EXPANSION} times a file's size (at least {FREE_EXPANSION_BYTES >> 20} MiB, at most "
                        f"{MAX_BYTES >> 30} GiB). If you trust it, unpack it yourself."
                    )
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error}). Copy the file again.") from None
    return unpacked.getvalue()


def genome_name(file_name: str) -> str:
    """A name without the extensions that tools add: `bin.1.emapper.annotations.gz` is `bin.1`."""
    readable = file_name.encode(errors="surrogateescape").decode(errors="replace")  # Whatever the locale.
    return tidy(_EXTENSIONS.sub("", readable))


def tidy(name: str) -> str:
    """A name on one line, with its accents composed: macOS stores them apart."""
    return unicodedata.normalize("NFC", " ".join(name.replace("\0", "").split()))
