"""What the name of a column says about its content. Names are given as `column_key` spells them."""

import re
import shlex
from collections.abc import Iterable, Sequence

from hypertaxa.readers.options import Choice
from hypertaxa.spreadsheet import column_key


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Where a table has several names of one list, the earliest in the list counts.
ORGANISM_COLUMNS = _words(
    "organism usergenome genome genomeid genomename organismid fasta inputfasta mag magid bin binid binname "
    "assembly assemblyaccession sample sampleid"
)
GENE_COLUMNS = _words(
    "query queryname queryid locustag geneid geneoid genecallersid genecallerid gene genename idprotein protein "
    "proteinid orf orfid seqid"
)
KO_COLUMNS = _words(
    "keggko keggkos koid keggid idko ko kos konumber knumber kofamid kofam keggorthology keggortholog kegg enzyme"
)
COUNT_COLUMNS = _words(
    "count counts kocount copies copynumber abundance n freq frequency value present presence genes ngenes numgenes "
    "genecount hits tpm rpkm fpkm"
)
LINEAGE_COLUMNS = _words("classification gtdbtaxonomy gtdbclassification taxonomy taxon lineage")
THRESHOLD_COLUMNS = _words("thrshld threshold")
TOTALS = _words("total totals grandtotal")

# A name that holds one of these words says that the column is about a hit or a gene, and names no genome.
_MEASURE_WORDS = frozenset(
    _words(
        "score bitscore evalue eval identity pident start stop begin end qstart qend sstart send length len position "
        "strand strandedness phase frame mismatch mismatches gaps gapopen threshold thrshld bias"
    )
)
_DESCRIPTION_WORDS = _MEASURE_WORDS.union(
    _words(
        "definition description product function annotation symbol hit pathway pathways module modules brite ec cog "
        "pfam go cazy reaction category header subheader contig scaffold database db rank note notes comment "
        "comments remark remarks gene protein ko kegg"
    )
)
_STATISTIC_WORDS = frozenset(_words("id mean median sd pvalue padj fdr logfc pct percent prevalence status"))
_GENOME_WORDS = frozenset(_words("genome strain sample bin mag isolate organism species taxon assembly file filename"))
_SUMMARY_WORDS = frozenset(_words("total sum sums all overall average avg mean max genomes mags bins samples"))


def words_of(name: str) -> list[str]:
    """`kegg_bitScore` has the words kegg, bit and score."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _has_word(name: str, words: frozenset[str]) -> bool:
    found = {column_key(name), *words_of(name)}
    return not found.isdisjoint(words) and found.isdisjoint(_GENOME_WORDS)


def is_measure(name: str) -> bool:
    return _has_word(name, _MEASURE_WORDS)


def is_description(name: str) -> bool:
    return _has_word(name, _DESCRIPTION_WORDS)


def is_like_a_genome(name: str) -> bool:
    """True of `Strain` and `taxon_id`, and not of `taxon_abundance`."""
    words = [word for word in words_of(name) if word not in ("id", "oid", "name", "no", "number")]
    return column_key(name).isalpha() and bool(words) and words[-1] in _GENOME_WORDS


def is_runner_up(name: str) -> bool:
    return re.search("(second|2nd)best|runnerup", column_key(name)) is not None


def is_summary(name: str) -> bool:
    """True of `rowSums` and `n_genomes`. Such a name can be a genome's too: `sum` is one of KEGG's."""
    return not _SUMMARY_WORDS.isdisjoint(words_of(name))


def is_unlike_a_genome(name: str) -> bool:
    """Whether a column of numbers with this name could well be something other than a genome."""
    key = column_key(name)
    has_word = key.isalpha() and _has_word(name, _DESCRIPTION_WORDS | _STATISTIC_WORDS)
    return has_word or key in COUNT_COLUMNS


def position_of(choice: Choice, header: Sequence[str]) -> int | None:
    """The column that a choice means: by its name as typed, by its key, or by its number."""
    keys = [column_key(name) for name in header]
    if choice.column in header:
        return header.index(choice.column)
    if (key := column_key(choice.column)) and key in keys:
        return keys.index(key)
    return int(key) - 1 if key.isdecimal() and 0 < int(key) <= len(header) else None


def chosen(role: str, choices: Iterable[Choice], header: Sequence[str]) -> list[int]:
    """The columns to which the user gave a role."""
    positions = (position_of(choice, header) for choice in choices if choice.role == role)
    return [position for position in positions if position is not None]


def followed(choices: Iterable[Choice], header: Sequence[str]) -> frozenset[Choice]:
    return frozenset(choice for choice in choices if position_of(choice, header) is not None)


def title_of(header: Sequence[str], position: int) -> str:
    """A column, for a message."""
    return header[position] or f"column {position + 1}"


def option_for(role: str, header: Sequence[str], position: int) -> str:
    """The option that gives a column a role, as it is typed."""
    return "--column " + shlex.quote(f"{role}={header[position] or position + 1}")
