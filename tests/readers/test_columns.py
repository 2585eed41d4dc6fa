"""A table is read only when each column that could change the result is accounted for."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa import InputError, read
from hypertaxa.readers import columns
from hypertaxa.readers.table import Table
from tests.readers.conftest import kos_by_genome, workbook

AB = {"a": {1, 2}, "b": {1}}


@pytest.fixture
def table(write):
    return lambda text: write("x.tsv", text.replace("|", "\t").replace(" / ", "\n") + "\n")


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("Lot|KO / a|K00001 / a|K00002 / b|K00001", "--column genome=Lot", AB),
        ("Lot|KO / a|K00001 / a|K00002 / b|K00001", "--column ignore=Lot", {"x": {1, 2}}),
        (
            "Isolate no|KO / 7|K00001 / 7|K00002 / 8|K00001 / 8|K00003",
            "--column 'genome=Isolate no'",
            {"7": {1, 2}, "8": {1, 3}},
        ),
        ("Strain|KO / a|K00001 / b|K00002", "--column genome=Strain", {"a": {1}, "b": {2}}),
        ("g1|K00001|a / g2|K00002|a / g3|K00001|b", "--column genome=3", AB),
        ("K00001|a / K00002|a / K00001|b", "--column genome=2", AB),
        ("g1|K00001 / g1|K00002", None, {"x": {1, 2}}),
        ("g1|K00001 / g1|K00002 / g1|K00003 / g2|K00001", "--column gene=1", {"x": {1, 2, 3}}),
        ("genome|KO|seen / a|K00001|1 / a|K00002|3 / b|K00001|1 / b|K00002|", "--column count=seen", AB),
        ("gene|KO|ok / g1|K00001|yes / g2|K00002|no", "--column count=ok", {"x": {1}}),
        ("gene|KO|blast / g1|K00001| / g2||K00002", "--column ko=KO --column ko=blast", {"x": {1, 2}}),
        ("gene|KO|blast / g1|K00001| / g2||K00002", "--column ignore=blast", {"x": {1}}),
        ("K00001|1.1.1.1 / K00002|", "--format ko-list", {"x": {1, 2}}),
        ("K00001|gene_1 / K00002|", "--format metabolic", {"x": {1}}),
        ("taxon_oid|KO / 7|K00001 / 7|K00002 / 8|K00001", "--column genome=taxon_oid", {"7": {1, 2}, "8": {1}}),
        ("KO|Isolate / K00001|7 / K00002|7 / K00003|8", "--column genome=Isolate", {"7": {1, 2}, "8": {3}}),
        ("KO|N|count / K00001|1|0 / K00002|0|1", "--format ko-matrix", {"N": {1}, "count": {2}}),
        ("gene|KO|significant / g1|K00001|* / g2|K00002|", "--column count=significant", {"x": {1}}),
        ("a|" + "K00001," * 20 + "K00002 / b|K00001", "--column genome=1", AB),
        ("module|missing / M00001|K00001", "--column ko=missing", {"x": {1}}),
        ("KO|N|S / K00001|1|0 / K00002|1|1", "--format ko-matrix", {"N": {1, 2}, "S": {2}}),
        ("KO|count|b / K00001|1|0 / K00002|0|1", "--column count=count", {"x": {1}}),
        ("KO|length|a|b / K00001|300|1|1 / K00002|20|1|0", "--column ignore=length", AB),
        ("KO|asv|a|b / K00001|p|1|0 / K00001|q|0|1 / K00002|p|1|0", "--format ko-matrix", AB),
        ("KO|MAG|b / K00001|1|1 / K00002|0|1", None, {"MAG": {1}, "b": {1, 2}}),
        ("KO|count|tpm / K00001|1|0.5 / K00002|0|0", None, {"x": {1}}),
        ("KO|sample|count / K00001|7|1 / K00002|7|0 / K00002|8|4", None, {"7": {1}, "8": {2}}),
        ("gene|KO|strand|start|contig / g1|K00001|+|0|c1 / g2|K00002|-|9|c1 / g3|K00001|-|0|c2", None, {"x": {1, 2}}),
        ("genome|KO|habitat / a|K00001|soil / a|K00002|soil / b|K00001|sea", None, AB),
        ("|genome|KO / 0|a|K00001 / 1|a|K00002 / 2|b|K00001", None, AB),
        ("genome|KO / 1|a|K00001 / 2|a|K00002 / 3|b|K00001", None, AB),
        ("query|seed_ortholog|KEGG_ko|Lot / g1|s|K00001|a / g2|s|K00002|a / g3|s|K00001|b", "--column genome=Lot", AB),
        ("KO|a|b / ko:K00001,ko:K00002|1|0 / ko:K00001|0|1", None, AB),
        ("genome|K00001,K00002|K00001 / a|1|0 / b|0|1", None, AB),
        ("KO|a|b|All / K00001|1|1|2 / K00002|1|0|1 / All|2|1|3", None, AB),
        ("genome|K00001|K00002 / a|1|1 / b|1|0 / Average|1|0.5", None, AB),
        ("KO|a|b|sum / K00001|1|1|0 / K00002|1|0|1", None, AB | {"sum": {2}}),
        ("genome|KO / sum|K00001 / all|K00002", None, {"sum": {1}, "all": {2}}),
        ("gene|a|b / Unclassified|5|0 / K00001|1|1 / K00002|1|0", None, AB),
        ("KO|N|count / K00001|1|1 / K00002|1|0", "--format ko-matrix", {"N": {1, 2}, "count": {1}}),
        ("Phylum|Strain|K00001|K00002 / P|a|1|1 / Q|b|1|0", None, AB),
        ("score|thrshld|KO|gene name|# / 50|9|K00001|g1|* / 5|9|K00002|g2|", None, {"x": {1}}),
        ("KO|a|b / K00001|✓|✓ / K00002|✓|", None, AB),
        ("KO|gene|definition / K00001|a_1, a_2|adh / K00002||akr", "--column count=gene", {"x": {1}}),
        ("genome|KO|loci / a|K00001|a_1 / a|K00002|a_2 / b|K00001|b_1 / b|K00002|", "--column count=loci", AB),
        ("KO|state / K00001|partial / K00002|missing / K00003|whole", "--column count=state", {"x": {1, 3}}),
        ("gene|KO|secondary_KO / g1|K00001|K00002", "--column ko=KO --column ko=secondary_KO", {"x": {1, 2}}),
        ("gene|KO|hit / g1|K00001| / g2||K00002: akr", "--column ko=KO --column ko=hit", {"x": {1, 2}}),
        ("gene|KO|hit / g1|K00001|K00001: adh", None, {"x": {1}}),
        (
            "562.1|K00001 / 562.1|K00002 / 562.10|K00001 / 562.10|K00003",
            "--column genome=1",
            {"562.1": {1, 2}, "562.10": {1, 3}},
        ),
        ("gene|KO|annotation_file / g|K00001|a / h|K00002|a / g|K00001|b", "--column genome=annotation_file", AB),
        ("fasta|KO|seen / a|K00001|1 / a|K00002|1 / b|K00001|1 / b|K00002|0", "--column count=seen", AB),
        ("# a / g1|K00001 / # b / g1|K00002", "--format koala", {"x": {1, 2}}),
        (
            "#|gene name|KO|thrshld|score|E-value|KO definition|genome / *|g1|K00001|9|50|1e-9|d|a / "
            "*|g2|K00002|9|50|1e-9|d|a / *|g1|K00001|9|50|1e-9|d|b / |g1|K00002|90|50|1e-9|d|b",
            None,
            AB,
        ),
        (
            " / ".join(f"q|1.x|1|5|C@1{'|-' * 6}|ko:K0000{ko}{'|-' * 9}|{name}" for ko, name in ["1a", "2a", "1b"]),
            "--column genome=22",
            AB,
        ),
        ("genome|KO / a|K00001 / a|K00002 / a|COG0001 / b|K00001 / b|GH13 / Total|", None, AB),
    ],
)
def test_doubt_stops_the_reading_and_prints_the_option_that_settles_it(table, text, option, expected):
    path = table(text)
    if option:
        with pytest.raises(InputError, match=re.escape(option)):
            read(path)
    words = shlex.split(option or "")
    options = {"format": words[1]} if "--format" in words else {"columns": words[1::2]}
    assert kos_by_genome(read(path, **options)) == expected


def test_what_starts_far_down_is_accounted_for_too(table):
    genes = "".join(f"g{gene}|K00001 / " for gene in range(150))
    assert kos_by_genome(read(table(genes + "x|K00002|K00003"))) == {"x": {1, 2, 3}}
    with pytest.raises(InputError, match="Column 3 holds KOs too"):
        read(table("gene|KO / " + genes + "x|K00002|K00003"))
    absent = "".join(f"K{ko:05d}| / " for ko in range(150))
    with pytest.raises(InputError, match="--column count=2"):
        read(table(absent + "K00999|1"))


@pytest.mark.parametrize(
    "part",
    ["#query|seed_ortholog|KEGG_ko / g1|s|ko:K00001", "#|gene name|KO|thrshld|score|E-value / *|g1|K00001|9|50|1e-9"],
)
def test_files_that_were_joined_into_one_genome_get_a_note(table, part):
    assert not read(table(part)).origin.notes
    assert "header stands 2 times" in read(table(f"{part} / {part}")).origin.notes[0]


def test_batches_of_rows_are_joined(table, monkeypatch):
    monkeypatch.setattr(columns, "_ROWS_AT_ONCE", 2)
    assert kos_by_genome(read(table("genome|KO / a|K00002 / b|K00001 / b|K00001 / a|K00001 / a|K00002"))) == AB


def test_two_columns_may_name_a_genome_together(table):
    path = table("sample|bin|KO / s|1|K00001 / t|1|K00002")
    with pytest.raises(InputError, match="genome=sample"):
        read(path)
    assert kos_by_genome(read(path, columns={"genome": ["sample", "bin"]})) == {"s_1": {1}, "t_1": {2}}


def test_a_long_table_is_held_to_the_same_rule(table):
    path = table("organism|hyperedge|active / a|x y|1 / a|y z|0")
    with pytest.raises(InputError, match="count=active"):
        read(path)
    assert read(path, columns="count=active").hyperedges == (("x", "y"),)
    assert read(table("organism|hyperedge|ko / a|x y|K00001")).hyperedges == (("x", "y"),)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"genome": "Strian"}}, "genome=Strian: no table"),
        ({"columns": ["species=x"]}, "must be ROLE=NAME"),
        ({"format": "matrix"}, "is not one of"),
        ({"format": "ko-matrix"}, "Check --format"),
        ({"format": "sbml"}, "Check --format"),
        ({"columns": {"ignore": "KO"}}, "no column of KOs"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        read(table("genome|KO / a|K00001"), **options)


@pytest.mark.parametrize("header", ["organism|hyperedge", "genome|KO"])
def test_names_that_differ_in_spaces_are_merged_with_a_note(table, header):
    cohort = read(table(f"{header} / tail|K00001 / tail |K00002 / Tail|K00002"))
    assert cohort.organisms == ("Tail", "tail")
    assert "kept apart: tail and Tail" in cohort.origin.notes[1]
    assert "'tail ' as 'tail'" in cohort.origin.notes[0]


FRAMES = {
    "pairs": pd.DataFrame({"genome": ["a", "a", "b"], "ko": ["K00001", "K00002", "K00001"]}),
    "filtered": pd.DataFrame({"genome": ["a", "a", "b"], "ko": ["K00001", "K00002", "K00001"]}, index=[0, 5, 9]),
    "counted": pd.DataFrame({"genome": [*"aabb"], "ko": ["K00001", "K00002"] * 2, "count": [1, 2.5, 1, None]}),
    "lists": pd.DataFrame({"genome": ["a", "b"], "ko": [["K00001", "K00002"], ["K00001"]]}),
    "rows": pd.DataFrame({"K00001": [1, 2], "K00002": [True, False]}, index=["a", "b"]),
    "columns": pd.DataFrame({"a": [1, 2], "b": [0.5, None]}, index=pd.Index(["K00001", "K00002"], name="KO")),
}


@pytest.mark.parametrize("name", FRAMES)
def test_a_frame_is_read_as_it_is_and_as_parquet(write, name):
    assert kos_by_genome(read(FRAMES[name])) == AB
    assert kos_by_genome(read(write("x", FRAMES[name].to_parquet()))) == AB


def test_a_frame_of_hyperedges_may_hold_tuples_and_mixed_ids():
    cohort = read(pd.DataFrame({"organism": [7, "b"], "hyperedge": [("y", "x"), ("z",)]}))
    assert (cohort.hyperedges_of("7"), cohort.origin.source) == ([("x", "y")], "DataFrame")


def test_workbooks(write):
    notes = [["About"], ["Made in May"]]
    energy = [["gene_id", "a", "b"], ["K00001", 1, 2]]
    carbon = [["gene_id", "a", "b"], ["GH13", 1, 1], ["K00002", 3, 0]]
    assert kos_by_genome(read(write("x.xlsx", workbook(notes=notes, energy=energy, carbon=carbon)))) == AB
    with pytest.raises(InputError, match=r"several sheets hold genomes \(a, b\)"):
        read(write("x.xlsx", workbook(a=[["g1", "K00001"]], b=[["g1", "K00002"]])))
    with pytest.raises(InputError, match="sheet a, row 2: 'K0002' is not a KO"):
        read(write("x.xlsx", workbook(a=[["g1", "K00001"], ["g2", "K0002"]])))
    with pytest.raises(InputError, match="workbook cannot be read"):
        read(write("x.xls", b"\xd0\xcf\x11\xe0 and no more"))


cells = st.sampled_from(["", "a", "b c", " a", "é", '"q"', '"x\ty"', "K00001", "genome", "#c"])


@given(st.lists(st.lists(cells, min_size=2, max_size=3), min_size=1, max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_arrow_gives_the_rows_that_python_gives_or_declines(rows, ending):
    text = ending.join(["title", "genome\tko", *map("\t".join, rows), ""])
    arguments = (Table(text.encode(), Path("x"), "\t"), 2, ["genome", "ko"], {0, 1})

    def filled(body):
        both = zip(body.lines, *(body.columns[at].per_row(str.strip, object) for at in (0, 1)), strict=True)
        return [row for row in both if any(row[1:])]

    if fast := columns._read_rectangle(*arguments):
        assert filled(fast) == filled(columns._read_rows(*arguments))


def test_a_large_table_goes_through_arrow_and_keeps_its_line_numbers(table, monkeypatch):
    monkeypatch.setattr(columns, "_BYTES_WORTH_ARROW", 0)
    monkeypatch.delattr(columns, "_read_rows")
    assert kos_by_genome(read(table("genome|KO / a|K00001 /  / a|K00002 / b|K00001"))) == AB
    with pytest.raises(InputError, match="line 4: 'K0002' is not a KO"):
        read(table("genome|KO / a|K00001 /  / a|K0002"))


GFF = "c|x|CDS|1|9|.|+|0|ID=g1;locus_tag=K12345_1;note=like K00005;{}"


@pytest.mark.parametrize(
    "attributes",
    [
        "Dbxref=KEGG:K00001,KEGG:K00002",
        "ko=KO:K00001,KO:K00002",
        "em_KEGG_ko=ko:K00001,ko:K00002",
        "KEGG=K00001%2CK00002",
    ],
)
def test_gff(table, attributes):
    assert kos_by_genome(read(table(GFF.format(attributes) + " / ##FASTA / >c / ACGT"))) == {"x": {1, 2}}
    with pytest.raises(InputError, match="GFF has no KOs"):
        read(table(GFF.format("")))
