"""Finding input files, loading their bytes, and the spelling of names."""

import gzip
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from hypertaxa.errors import InputError

MAX_BYTES = 4 << 30
# Real tables shrink up to about 100 times, and gzip's best is 1,030.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 64 << 20

_RESULTS_MARK = "work/hypertaxa.json"
_SEQUENCES = "fa|faa|fas|fasta|ffn|fna|pep"
_EXTENSIONS = re.compile(
    rf"(?<=.)(\.({_SEQUENCES}|gb|gbk|gbff|embl|gff|gff3|gz|txt|tsv|csv|tab|out|list|xlsx?|ods|xml|sbml|kgml|json|hif"
    r"|parquet|pkl|emapper|annot|annotations?|eggnog|kos?|user_ko|kofam|kofamscan|koala|blastkoala|ghostkoala|detail"
    r"|detail-tsv|filt|mapper|functions|(hits|result)(?=\.txt)))+$",
    re.IGNORECASE,
)
_TOOL_SUFFIXES = re.compile(
    r"((^|[._-])(genomic|proteins?|genes|contigs|user|kos?|kofam(scan)?|(blast|ghost)?koala|eggnog|emapper|annotations?"
    r"|functions|functional|detail|mapper|filtered|significant|results?|out(put)?|model))+$",
    re.IGNORECASE,
)
# What tools and people leave beside the results. The last two lines have tools' second copies of their KOs.
_IGNORED = re.compile(
    rf".*\.({_SEQUENCES}|fq|fastq|fai|bam|sam|db|log|err|md|md5|html|pdf|png|svg|py|r|sh|ipynb|nwk|tree|treefile"
    r"|hits|seed_orthologs|orthologs|pfam)(\.gz)?|(readme|licen[cs]e|md5sum).*|thumbs\.db|desktop\.ini"
    r"|[rt]rnas\.tsv|.*\.(hypotheticals|inference)\.tsv"
    r"|genes\.gff|metabolism_summary\.xlsx|.*\.emapper\.(decorated|genepred)\.gff"
    r"|metabolic_result(_worksheet\d)?\.(tsv|xlsx)|.*_(product_names\.tsv|ko_ec\.gff)",
    re.IGNORECASE,
)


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
            if not _IGNORED.fullmatch(path.name):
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


def check_expansion(packed_bytes: int, unpacked_bytes: int, path: Path) -> None:
    limit = min(max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes), MAX_BYTES)
    if unpacked_bytes > limit:
        raise InputError(
            f"{path}: it unpacks to more than {limit >> 20:,} MiB, as a compression bomb does. The limit is "
            f"{MAX_EXPANSION} times a file's size (at least {FREE_EXPANSION_BYTES >> 20} MiB, at most "
            f"{MAX_BYTES >> 30} GiB). If you trust it, give it as plain text."
        )


def _unpack(packed: bytes, path: Path) -> bytes:
    unpacked = BytesIO()
    try:
        with gzip.open(BytesIO(packed)) as stream:
            while unpacked.write(stream.read(1 << 20)):
                check_expansion(len(packed), unpacked.tell(), path)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged or cut short ({error}). Copy the file again.") from None
    return unpacked.getvalue()


def genome_name(file_name: str) -> str:
    """A name without the extensions that tools add: `bin.1.emapper.annotations.gz` is `bin.1`."""
    return readable(_EXTENSIONS.sub("", file_name))


def bare_name(name: str) -> str:
    """A name without any word that tools add: `bin.1_kofam_detail` is `bin.1`, and `mapper` is nothing."""
    return _TOOL_SUFFIXES.sub("", genome_name(name))


def readable(file_name: str) -> str:
    """A file's name as text, whatever the locale."""
    return tidy(file_name.encode(errors="surrogateescape").decode(errors="replace"))


def tidy(name: str) -> str:
    """A name on one line, with its accents composed: macOS stores them apart."""
    return unicodedata.normalize("NFC", " ".join(name.replace("\0", "").split()))


def merged_spellings(names: Iterable[str]) -> dict[str, str]:
    """`soil` and `Soil.` mean `Soil`, if that is the commonest spelling. Gives it for each of the others."""
    counts = Counter(names)
    keys = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in counts}
    if len(set(keys.values())) == len(keys):
        return {}
    usual: dict[str, str] = {}
    spellings = {
        name: usual.setdefault(keys[name], name)
        for name in sorted(counts, key=lambda name: (-counts[name], name.islower(), name.isupper(), name))
    }
    return {name: spelling for name, spelling in spellings.items() if name != spelling}
