"""Every KO format, clean and as it is saved again. Each sample holds K00001 and K00003, and K00005 as a trap."""

import csv
import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa.errors import InputError
from hypertaxa.readers.formats import read_file
from hypertaxa.readers.layout import Hints
from hypertaxa.readers.matrices import _plain_row
from hypertaxa.readers.table import Table
from hypertaxa.readers.values import presence

EGGNOG_COLUMNS = (
    "#query|seed_ortholog|evalue|score|eggNOG_OGs|max_annot_lvl|COG_category|Description|Preferred_name|GOs|EC|KEGG_ko"
    "|KEGG_Pathway|KEGG_Module|KEGG_Reaction|KEGG_rclass|BRITE|KEGG_TC|CAZy|BiGG_Reaction|PFAMs\n"
)


def eggnog_row(gene, kos, description="an enzyme, putative"):
    return f"{gene}|562.b1|1e-50|200.5|COG1@1,COG1@2|2|C|{description}|-|-|-|{kos}|ko00005|-|-|-|-|-|-|-|PF1\n"


EGGNOG_ROWS = eggnog_row("g1", "-", "like K00005") + eggnog_row("g2", "ko:K00001,ko:K00003") + eggnog_row("g3", "-")
HEADED = {
    "eggnog": f"## emapper-2.1.12\n## emapper.py -i a,b\n{EGGNOG_COLUMNS}{EGGNOG_ROWS}## 3 queries scanned\n",
    "eggnog 3": EGGNOG_COLUMNS + EGGNOG_ROWS.replace("ko:K", "K"),
    "dram": "|fasta|rank|ko_id|kegg_hit\ng1|x|C|K00001,K00003|a, b\ng2|x|E||near K00005\n",
    "dram 1.2": "|fasta|rank|kegg_id|kegg_hit\ng1|x|C|K00001|a\ng2|x|C|K00003|K00005 too\n",
    "anvio": "gene_callers_id|source|accession|function|e_value\n1|COG20_FUNCTION|COG0001|K00005|0\n"
    "1|KOfam|K00001!!!K00003|a!!!b|1e-9\n1|KEGG_Module|M00005|c|0\n1|KEGG_BRITE|ko00005|d|0\n",
    "kofamscan starless": "gene|KO|threshold|score\ng1|K00001|50.5|60\ng1|K00005|70|60\ng2|K00003|9|10\ng3|K00005||9\n",
    "ko-table runner-up": "Query|KO|Definition|Score|Second best KO\ng1|K00001|a|90|K00005\ng2|K00003|b|80|\n",
    "ko-table counts": "genome|KO|count\nx|K00001|2\nx|K00005|0\nx|K00003|1\n",
    "ko-table numbers": "KO|EC\nK00001|1.1.1.1\nK00003|1.1.1.3\n",
    "ko-table positions": "locus_tag|KO|begin|stop\ng1|K00001|1|90\ng2|K00003|100|400\n",
}
UNHEADED = {
    "eggnog bare": EGGNOG_ROWS,
    "eggnog bare, one KO row first": eggnog_row("g2", "ko:K00001,ko:K00003") + eggnog_row("g3", "-"),
    "eggnog bare, no KO first": eggnog_row("g1", "-") + eggnog_row("g2", "ko:K00001") + eggnog_row("g3", "ko:K00003"),
    "eggnog 2.0 bare": "g1|562.b1|1e-9|99|Bacteria|adh|||ko:K00001,ko:K00003|||||||||Bacteria|COG1@2|NA|C|text\n",
    "kofamscan": "#|gene name|KO|thrshld|score|E-value|KO definition\n#|---|--|---|---|---|---\n"
    "|g1|K00005|90.5|12.0|1e-3|a, b\n*|g1|K00001|90.5|120.0|1e-30|c\n|g2|K00005||20.0|0.002|d\n*|g2|K00003|9|12|0|e\n",
    "kofamscan bare": "|g1|K00005|90.5|12.0|1e-3|a\n*|g1|K00001|90.5|120.0|1e-30|c\n*|g2|K00003|9.1|12|0|e\n",
    "koala": "g1\ng2|K00001\nK12345_0003\ng4|K00003\n",
    "koala late": "".join(f"g{gene}\n" for gene in range(300)) + "x|K00001\ny|K00003\n",
    "koala detail": "g1|||3|K00005|2\ng2|K00001/K00003|a, b; c|90|K00005|80\ng3|K00001||90|K00005|80\n",
    "koala one line": "g1|K00001|K00003\ng2\n",
    "koala link": "eco:b1|ko:K00001\neco:b2|ko:K00003\n",
    "ko-list": "K00001\nko:K00003\nK00001\n",
    "ko-list one line": "K00001|K00003\n",
    "ko-list defined": "K00001|unlike K00005\nK00003|a, b\n",
    "ko-list counted": "K00001|2\nK00005|0\nK00003|1\n",
}
MATRICES = {
    "rows": "genome|K00001|ko:K00003|K00005|metadata_NSTI\n007|1|2|0|0.1\nNA|0|0.5|0.0|0.2\n",
    "rows from R": "K00001|ko.K00003|K00005\n007|1|2|0\nNA|NA|1|0\n",
    "rows numbered": "|bin|K00001|K00003|K00005\n0|007|1|2|0\n1|NA||1|0\n2|Total|1|3|0\n",
    "rows of words": "mag|K00001|K00003|K00005\n007|TRUE|TRUE|FALSE\nNA|FALSE|TRUE|FALSE\n",
    "columns": "function|007|NA\nK00001|1|0\nK00003|2|1e-3\nK00005|0|0\n",
    "columns from R": "007|NA\nK00001|1|0\nK00003|2|1\nK00005|0|0\n",
    "columns described": "KO|gene|007|NA|Total\nK00001|adh|1|0|1\nK00003|hom|2|1|3\nK00005|gld|0|0|0\nTotal||3|1|4\n",
    "columns ragged": "KO|007|NA\nK00001|1|0|K00001\nK00003|2|1|K00003\nK00005|0|0|K00005\n",
    "columns named": "# Gene Family|007|NA\nUNMAPPED|5|5\nK00001: adh|1|0\nK00003: hom|2|1\n",
}


def saved(sample, separator="\t", quoting=csv.QUOTE_MINIMAL, ending="\n", pad=False, change=list):
    rows = change([line.split("|") for line in sample.splitlines()])
    width = max(map(len, rows)) + 1 if pad else 0
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    return text.getvalue()


SAVINGS = {
    "clean": saved,
    "commas": lambda sample: saved(sample, ","),
    "semicolons": lambda sample: saved(sample, ";", ending="\r\n"),
    "quoted": lambda sample: saved(sample, quoting=csv.QUOTE_ALL),
    "old Mac": lambda sample: saved(sample, ending="\r"),
    "marked": lambda sample: "\ufeff" + saved(sample, ending="\r\n").rstrip("\r\n"),
    "titled": lambda sample: saved(sample, change=lambda rows: [["KO results of bin 1"], [], *rows]),
    "gaps": lambda sample: saved(sample, change=lambda rows: [rows[0], [], ["", ""], *rows[1:], ["", "", ""]]),
    "spaced": lambda sample: saved(sample, change=lambda rows: [[f"{c} " if c else c for c in row] for row in rows]),
}


def genomes(path, **options):
    reading = read_file(path, Hints(**options))
    return {name: set(reading.columns[reading.rows == row].tolist()) for row, name in enumerate(reading.organisms)}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", HEADED | UNHEADED)
def test_annotations_give_their_kos(write, name, saving):
    path = write("x.txt", SAVINGS[saving]((HEADED | UNHEADED)[name]))
    assert genomes(path) == {"x": {1, 3}}
    assert read_file(path).format == name.split()[0].rstrip(",")


@pytest.mark.parametrize("name", HEADED | UNHEADED)
def test_a_spreadsheet_may_pad_rows_and_change_case(write, name):
    assert genomes(write("x.csv", saved((HEADED | UNHEADED)[name].lower(), ",", pad=True))) == {"x": {1, 3}}


@pytest.mark.parametrize("name", HEADED)
def test_named_columns_may_come_in_any_order(write, name):
    sample = "\n".join(line for line in HEADED[name].splitlines() if not line.startswith("##"))
    assert genomes(write("x.txt", saved(sample, change=lambda rows: [row[::-1] for row in rows]))) == {"x": {1, 3}}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", MATRICES)
def test_matrices_are_read_either_way_round(write, name, saving):
    assert genomes(write("m.tsv.gz", SAVINGS[saving](MATRICES[name]))) == {"007": {1, 3}, "NA": {3}}


def test_matrices_with_decimal_commas_or_spaces(write):
    expected = {"a": {1}, "b": {3}}
    assert genomes(write("m.csv", "KO;a;b\nK00001;0,5;0,0\nK00003;0,0;1.234,5\n")) == expected
    assert genomes(write("m.txt", '"a" "b"\n"K00001" 2 0\n"K00003" 0 1\n')) == expected


@given(st.lists(st.sampled_from(["0", "1", "10", "0.0", "0.01", "200", "", "00"]), min_size=1), st.sampled_from("\t,;"))
def test_the_fast_row_agrees_with_the_cell_by_cell_rule(cells, separator):
    labels, present = _plain_row(separator.join(["bin.1", *cells]) + "\n", separator, range(1, len(cells) + 1))
    assert (labels, present.tolist()) == (["bin.1"], [presence(cell) for cell in cells])


@given(
    st.lists(
        st.lists(st.sampled_from(["", "-", "K00001", "a b", "é"]), min_size=3, max_size=3).filter(any), min_size=1
    ),
    st.sampled_from(["\n", "\r\n", "\n\n", "\n## note\n"]),
    st.booleans(),
)
def test_the_fast_column_agrees_with_the_rows(rows, ending, is_ended):
    text = "a\tb\tc\n" + ending.join(map("\t".join, rows)) + ending * is_ended
    table = Table(text.encode(), Path("x"))
    width, cells = table.plain_column(1, 1)
    assert (width, set(cells.split("\n"))) == (3, {cells[1] for _, cells in table.rows(1)})


def test_kofamscan_detail_counts_only_stars(write):
    text = (
        "# gene name  KO     thrshld  score   E-value KO definition\n#---- ------\n"
        '  a_1   K00005  100.00   10.0   1.2e-18 below\n* a_1 K00001   29.03   61.1   1.2e-18 in, "this\n'
        "  b_1   K00005       -   99.0         0 none\n* c_1   K00003 9.00 1063.7         0 x\n  c_2 - - - - -\n"
    )
    assert genomes(write("x.txt", text)) == {"x": {1, 3}}
    assert genomes(write("x.txt", text), gene_separator="_") == {"a": {1}, "b": set(), "c": {3}}


def test_an_open_quote_in_a_description_swallows_no_row(write):
    rows = eggnog_row("g1", "ko:K00001", '"winged helix') + eggnog_row("g2", "ko:K00003", 'a 5" end"')
    assert genomes(write("x.txt", (EGGNOG_COLUMNS + rows).replace("|", "\t"))) == {"x": {1, 3}}


def test_files_joined_end_to_end_give_each_genome(write):
    sample = saved(HEADED["dram"])
    assert genomes(write("all.tsv", sample + sample.replace("\tx\t", "\ty\t"))) == {"x": {1, 3}, "y": {1, 3}}


def test_gene_ids_are_split_only_on_request(write):
    path = write("pool.txt", "Bin_1-scaffold_1\tK00001\nBin_2_scaffold_9\tK00003\nBin_3-scaffold_1\n")
    assert genomes(path) == {"pool": {1, 3}}
    assert genomes(path, gene_separator="scaffold") == {"Bin_1": {1}, "Bin_2": {3}, "Bin_3": set()}
    with pytest.raises(InputError, match=r"line 1: the gene 'Bin_1-scaffold_1' has no genome before '\|'"):
        genomes(path, gene_separator="|")


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        (EGGNOG_COLUMNS + EGGNOG_ROWS[:-30], r"line 4: this row has \d+ of 21 columns"),
        (EGGNOG_COLUMNS + EGGNOG_ROWS.replace("K00003", "K0003,x").replace("K00001", ""), "line 3: .* is not a KO"),
        (UNHEADED["kofamscan"] + "*|g3|K000", "line 7: this is no KofamScan hit"),
        ("g1|K00001\ng2|K0003\n", "line 2: 'K0003' is not a KO"),
        ("K0001\nK00003\n", "line 1: 'K0001' is not a KO"),
        ("K00001\nadh\n", "line 2: 'adh' is not a KO"),
        ("K00001|1|0\nK00003|0|1\n", "line 1: these counts have no header"),
        ("KO|a|b\nK00001|1|0\nK00003|#REF!|1\nK00005|0|0\n", "line 3: '#REF!', under a, is not a count"),
        ("KO|a|b\nK00001|1|0\nK00003|-1|1\nK00005|0|0\n", "line 3: '-1', under a, is not a count"),
        ("KO|a|b\nK00001|1|0\nK00003|1\n", "line 3: this row has 2 of 3 columns"),
        ("KO|a|b\nK00001|1|0\nK00003|1|0|1\n", "line 3: this row has more counts"),
        ("KO|a|a\nK00001|1|0\n", "line 1: several columns are named a"),
        ("bin|K00001|K00003\na|1|0\na|0|1\n", "line 3: a has a row already"),
        ("bin|K00001|K00003\n", "line 1: there is no row below this header"),
        ("\nsome notes|of mine\n", "line 2: .* starts no known format"),
    ],
)
def test_a_fault_is_named_with_its_line(write, sample, message):
    with pytest.raises(InputError, match=rf"x\.txt, {message}"):
        read_file(write("x.txt", sample.replace("|", "\t")))
