import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa.errors import InputError
from hypertaxa.kegg import replies
from hypertaxa.kegg.selection import Selection, spread
from hypertaxa.kegg.service import check_rate, public_url


def test_genomes_without_a_code_are_skipped():
    text = "T01001\thsa; Homo sapiens (human)\nT40001\tA virus; strain 1\ngn:T00007\teco, ECOLI, 511145; E. coli\r\n"
    assert replies.parse_genomes(text) == {"hsa": "Homo sapiens (human)", "eco": "E. coli"}


def test_a_missing_level_does_not_inherit_from_the_previous_sibling():
    text = """+E\tKEGG Organism
!
A<b>Cells</b> (3)
B
B  <b>Rods</b> (3)
C    Long (thin) ones (2)
D      Bacillum (1)
E        aaa  Bacillum primum
D
E        nan  Unnamed
C    Short (1)
E        <a href="/x">ccc</a>  Coccum
D      unclassified Short (1)
E        ddd  Dubium
#Last updated
"""
    assert replies.parse_lineages(text) == {
        "aaa": ("Cells", "Rods", "Long (thin) ones", "Bacillum"),
        "nan": ("Cells", "Rods", "Long (thin) ones", None),
        "ccc": ("Cells", "Rods", "Short", None),
        "ddd": ("Cells", "Rods", "Short", None),
    }


def test_an_organism_above_level_e_keeps_the_classes_above_it():
    text = "ACells (3)\nB  Rods (3)\nC    Long (2)\nD      Bacillum (1)\nE        aaa  Primum\nD      bbb  Alone (7)\n"
    assert replies.parse_lineages(text + "C    ccc  Higher up\n") == {
        "aaa": ("Cells", "Rods", "Long", "Bacillum"),
        "bbb": ("Cells", "Rods", "Long", None),
        "ccc": ("Cells", "Rods", None, None),
    }


def test_only_the_genes_field_names_organisms():
    text = """ENTRY       K00001                      KO
NAME        an enzyme [EC:1.1.1.1]
PATHWAY     map00010  First way
            ko00020  Second way
DBLINKS     RN: R00001
            COG: COG0001
GENES       HSA: 1(A) 2
            NAN: 3
            AG: 4
            VG: 5
REFERENCE   PMID:1
  TITLE     A title
            ECO: not a gene
///
"""
    (entry,) = replies.parse_ko_entries(text)
    assert (entry.id, entry.holders) == ("K00001", ["HSA", "NAN"])


def test_names_and_links_read_with_and_without_prefixes():
    assert replies.parse_names("C00001\tH2O; Water\ncpd:C00002\tATP\n") == {"C00001": "H2O", "C00002": "ATP"}
    assert replies.parse_links("eco:b0002\tko:K12524\n") == [("b0002", "K12524")]


def test_real_ko_entries(shared_data):
    text = gzip.decompress((shared_data / "kegg/replies/get_ko_entries_2022.txt.gz").read_bytes()).decode()
    entries = list(replies.parse_ko_entries(text))
    holders, field = [], ""
    for line in text.splitlines():
        field = line[:12].strip() or field
        if field == "GENES" and (code := line[12:].split(":")[0]) not in ("AG", "VG"):
            holders.append(code)
    assert len(entries) == 9
    assert [code for entry in entries for code in entry.holders] == holders
    assert {"HSA", "ECO", "NAN"} <= set(entries[0].holders)


def test_real_hierarchy(shared_data):
    text = (shared_data / "kegg/replies/br08601_prokaryotes_2022.keg").read_text()
    lineages = replies.parse_lineages(text)
    assert len(lineages) == text.count("\nE ")
    assert lineages["eco"] == ("Prokaryotes", "Bacteria", "Gammaproteobacteria - Enterobacteria", "Escherichia")


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["x", "y", None])), min_size=1, max_size=40))
def test_a_sample_reaches_every_branch_before_it_repeats_one(classes):
    lineages = {f"o{index}": lineage for index, lineage in enumerate(classes)}
    order = spread(lineages, lineages)
    kingdoms = {kingdom for kingdom, _ in classes}
    assert sorted(order) == sorted(lineages)
    assert {lineages[code][0] for code in order[: len(kingdoms)]} == kingdoms
    assert order == spread(reversed(lineages), lineages)


def test_every_selection_has_its_own_name():
    many = tuple("abcdefg")
    parts = [Selection(("map",)), Selection(map_only=True), Selection(many), Selection(many[1:]), Selection(sample=3)]
    assert len({part.name for part in [Selection(), *parts]}) == 6
    assert Selection(("HSA", "eco", "eco")).name == "kegg-eco-hsa"


@pytest.mark.parametrize(
    "url", ["rest.example", "ftp://host", "http://", "http://host:port", "http://host/?key=secret"]
)
def test_an_unusable_url_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="--kegg-url") as refusal:
        public_url(url)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("rate", [0, 4])
def test_only_a_mirror_may_be_read_faster_than_kegg_permits(rate):
    check_rate("http://127.0.0.1:1", rate)
    with pytest.raises(InputError, match="permits 3"):
        check_rate("https://REST.kegg.jp/", rate)
