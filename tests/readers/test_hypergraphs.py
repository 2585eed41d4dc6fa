"""Long tables, models, KGML, HIF and pickles."""

import gzip
import json
import pickle
from itertools import pairwise

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa import InputError, read
from hypertaxa.kegg.reference_map import Element, ReferenceMap, parse_kgml
from tests.readers.conftest import kgml

LONG = {"007": [("a", "b")], "NA": [("c",), ("a", "b")], "nan": [("a", "b", "c")]}
ROWS = [("nan", "c a b"), ("NA", "b a"), ("007", "a b"), ("NA", "c"), ("NA", "a  b")]


def sets(cohort):
    return {organism: cohort.hyperedges_of(organism) for organism in cohort.organisms}


def lines(separator, rows=ROWS, ending="\n"):
    return "".join(separator.join(row) + ending for row in [("organism", "hyperedge"), *rows])


@pytest.mark.parametrize(
    "text",
    [
        lines("\t"),
        lines(","),
        lines(" "),
        "\ufeff" + lines(";", ending="\r\n") + ";\r\n",
        lines("\t", ending="\r"),
        "My cohort\n\n" + lines("\t").replace("organism", "Organism ").replace("007\t", "\n 007\t"),
        lines("\t") + lines("\t"),
        lines("\t", ending="\t\n").replace("c\t\n", "c\n"),
        "".join(f'"{edge}",x,"{name}"\n' for name, edge in [("organism", "hyperedge"), *ROWS]),
    ],
)
def test_long_tables_keep_names_as_typed(write, text):
    assert sets(read(write("t.txt.gz", text))) == LONG


@pytest.mark.parametrize("kind", ["text", "categories", "lists"])
def test_parquet(tmp_path, kind):
    frame = pd.DataFrame(ROWS, columns=["Organism", "hyperedge"])
    if kind == "categories":
        frame["Organism"] = pd.Categorical(frame.Organism, ["gone", "nan", "NA", "007"])
    if kind == "lists":
        frame["hyperedge"] = frame.hyperedge.str.split()
    frame.to_parquet(tmp_path / "t.bin", row_group_size=2)
    assert sets(read(tmp_path / "t.bin")) == LONG


def test_any_punctuation_may_separate_kegg_ids(write):
    cells = ["cpd:C00001,gl:G00002", "('gl:G00002', 'cpd:C00001')", "CPD:C00001|gl:g00002"]
    cohort = read(write("t.tsv", lines("\t", zip("abc", cells, strict=True))))
    assert cohort.hyperedges == (("cpd:C00001", "gl:G00002"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (lines("\t", []), "the table has no rows"),
        (lines("\t", [("a", "x y"), ("b", "")]), "line 3: the organism or the hyperedge is missing"),
        (lines("\t", [("a", "x y"), ("b",)]), "line 3: the organism or the hyperedge is missing"),
        (lines(",", [("a", "x", "y")]), "line 2: this row has more cells"),
        (lines("\t", [("a", "x,y")]), "'x,y' would be one compound"),
        (lines("\t").encode() + b"caf\xe9\ta b\n", "line 7: this is not UTF-8"),
        (lines("\t").encode("utf-16"), "line 1: this is not UTF-8"),
        (pd.DataFrame({"organism": ["a", None], "hyperedge": ["x", "y"]}).to_parquet(), "row 2: the organism or"),
        (pd.DataFrame({"organism": ["a"], "edge": ["x"]}).to_parquet(), "Its columns are organism, edge"),
        (pd.DataFrame({"organism": [], "hyperedge": []}).to_parquet(), "the table has no rows"),
        (b"PAR1 and no more", "this Parquet file cannot be read"),
        (b"PK\x03\x04", "a zip archive"),
        (gzip.compress(lines("\t").encode())[:-12], "damaged or cut short"),
        ('{"incidences": [\n{"edge": 1,}]}', "line 2: broken JSON"),
        ('{"incidences": [{"edge": 1}]}', "not valid HIF .an entry lacks 'node'"),
        ('{"reactions": [{"id": "r", "metabolites": {"x": 1}}], "metabolites": []}', "'x', not declared"),
        ("<sbml>\n<model>\n", "line 3: broken XML"),
        ("<html/>", "neither SBML nor KGML"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_is_named_with_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"bad.*{message}"):
        read(write("bad", content))


def sbml(species, reactions, level=3):
    def side(tag, names):
        return f"<{tag}>" + "".join(f'<speciesReference species="{name}"/>' for name in names.split()) + f"</{tag}>"

    declared = (f'<species id="{id}" boundaryCondition="{str(id.endswith("_b")).lower()}"/>' for id in species.split())
    body = (
        f"<reaction {attributes}>{side('listOfReactants', left)}{side('listOfProducts', right)}"
        f'<listOfModifiers><modifierSpeciesReference species="{species.split()[0]}"/></listOfModifiers></reaction>'
        for attributes, left, right in reactions
    )
    return (
        f'<sbml xmlns="http://www.sbml.org/sbml/level{level}" level="{level}"><model id="unused">'
        f"<listOfSpecies>{''.join(declared)}</listOfSpecies><listOfReactions>{''.join(body)}</listOfReactions>"
        "</model></sbml>"
    )


MODEL = [("ala__L_c", "ala__L_e"), ("ala__L_c", "atp_c", "pyr_c")]


@pytest.mark.parametrize("level", [2, 3])
@pytest.mark.parametrize("alanine", ["M_ala__L_{}", "M_ala_L_{}", "M_ala_DASH_L_{}", "M_ala_L__91__{}__93__"])
def test_sbml_drops_boundary_and_biomass_and_keeps_compartments(write, level, alanine):
    inside, outside = alanine.format("c"), alanine.format("e")
    reactions = [
        ('id="R_ALAt" name="Alanine transport"', outside, inside),
        ('id="R_ALAD"', f"{inside} M_atp_c", "M_pyr_c"),
        ('id="R_EX_ala"', outside, ""),
        ('id="R_EX_old"', outside, "M_ala_b"),
        ('id="R_BIOMASS_core"', "M_atp_c", "M_pyr_c"),
        ('id="Growth"', "M_atp_c", inside),
        ('id="R_x" sboTerm="SBO:0000629"', "M_pyr_c", inside),
        ('id="R_y" name="Gram-negative biomass reaction"', "M_pyr_c", outside),
    ]
    cohort = read(write("m.sbml.gz", sbml(f"M_atp_c M_pyr_c {inside} {outside} M_ala_b", reactions, level)))
    assert sets(cohort) == {"m": MODEL}
    assert cohort.annotations.loc["ala__L_c ala__L_e"].tolist() == ["ALAt", "Alanine transport", ""]


def test_cobra_json_follows_the_same_rule(write):
    amounts = {
        "ALAt": {"ala__L_e": -1, "ala__L_c": 1, "atp_c": 0},
        "ALAD": {"ala__L_c": -1, "atp_c": -1, "pyr_c": 2},
        "EX_ala": {"ala__L_e": -1},
        "Biomass_Ec": {"atp_c": -1, "pyr_c": 1},
    }
    model = {
        "metabolites": [{"id": id} for id in ("ala__L_e", "ala__L_c", "atp_c", "pyr_c")],
        "reactions": [{"id": id, "metabolites": metabolites} for id, metabolites in amounts.items()],
    }
    assert sets(read(write("m.json", "\ufeff" + json.dumps(model)))) == {"m": MODEL}


def model(*species):
    return sbml(" ".join(species), [(f'id="r{n}"', *pair) for n, pair in enumerate(pairwise(species))])


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (model("cpd00002_c0", "cpd00020_c0"), r"BiGG ids \(.*a\.xml\); reactions in ModelSEED ids \(.*b\.xml\)"),
        ("K00001\n", "BiGG ids .*; main compounds of KEGG's map"),
        (kgml(name="eco01100"), "BiGG ids .*; main compounds of KEGG's map"),
        (model("M_atp_c0", *(f"M_x{n}_c0" for n in range(60))), "share almost no compound"),
    ],
    ids=["ModelSEED", "KOs", "KGML", "other compartments"],
)
def test_inputs_built_by_different_rules_are_refused(write, small_map, other, message):
    bigg = write("a.xml", model("M_atp_c", *(f"M_x{n}_c" for n in range(60))))
    with pytest.raises(InputError, match=f"{message}.*cluster by their source"):
        read([bigg, write("b.xml", other)], kegg_map=small_map)


def test_whole_kegg_equations_are_not_the_map(write, small_map):
    equations = write("t.tsv", lines("\t", [("a", "cpd:C00001 cpd:C00002 cpd:C00008 cpd:C00009")]))
    with pytest.raises(InputError, match="different rules"):
        read([equations, write("b.txt", "K00001\n")], kegg_map=small_map)


def test_kos_kgml_tables_and_pickles_of_the_map_go_together(write, small_map):
    pair = ("cpd:C00001", "cpd:C00002")
    inputs = [
        write("ko.txt", "K00002\nK09999\n"),
        write("any name.xml", kgml([("b0001", "R00001", "C00002", "C00001")], "eco01100")),
        write("t.tsv", lines("\t", [("long", " ".join(pair))])),
        write("p.pkl", pickle.dumps({"DATASET": [{"ID": "nan", "simplices_nodelabels": [pair, set(pair)]}]}, 2)),
    ]
    cohort = read(inputs, kegg_map=small_map)
    assert sets(cohort) == {name: [pair] for name in ("eco", "ko", "long", "nan")}
    assert cohort.annotations.reactions.tolist() == ["R00001 R00002"]


def test_hif(write):
    incidences = [{"edge": 1, "node": "a b", "direction": "tail"}, {"edge": 1, "node": 2}, {"edge": "1", "node": 2}]
    document = {"incidences": incidences, "edges": [{"edge": "empty"}], "nodes": [{"node": "alone"}]}
    assert sets(read(write("h.hif.json", json.dumps(document)))) == {"h": [("2",), ("2", "a_b")]}


def test_a_pickle_runs_no_code(write, tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    with pytest.raises(InputError, match=r"asks for \w+\.open"):
        read(write("p.pkl", pickle.dumps({"DATASET": [Touch()]})))
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_entities_are_refused(write, encoding):
    declaration = f'<!DOCTYPE sbml [<!ENTITY e SYSTEM "{write("other.txt", "text").as_uri()}">]>'
    with pytest.raises(InputError, match="declares XML entities"):
        read(write("m.xml", f"{declaration}<sbml>&e;</sbml>".encode(encoding)))


def test_a_dtd_is_never_loaded(write):
    document = kgml(name="eco01100").replace("KGML_v0.7.2_.dtd", write("broken.dtd", "<!broken").as_uri())
    assert read(write("m.xml", document)).organisms == ("eco",)


def test_a_compression_bomb_is_refused(write):
    with pytest.raises(InputError, match="unpacks to more than 64 MiB"):
        read(write("bomb", gzip.compress(b"K00001\n" * 300_000) * 40))


def test_the_map_keeps_each_element():
    kegg_map = parse_kgml(kgml().encode(), "map")
    assert kegg_map.kos == ("K00001", "K00002", "K00003", "K00004", "K00005")
    assert kegg_map.elements[2] == Element(
        "2", ("R00003", "R00004"), ("K00003",), ("cpd:C00002",), ("cpd:C00003", "cpd:C00004"), True
    )
    assert not kegg_map.elements[1].reversible


few = st.lists(st.sampled_from("abcdef"), max_size=3).map(tuple)


@given(st.lists(st.tuples(few, few.filter(bool), few), max_size=8), st.lists(few, min_size=1, max_size=4))
def test_an_organism_has_the_elements_of_which_it_has_any_ko(elements, genomes):
    kegg_map = ReferenceMap(tuple(Element("", (), *element, True) for element in elements))
    pairs = [(row, "abcdef".index(ko)) for row, kos in enumerate(genomes) for ko in kos]
    names = [f"g{-row}" for row in range(len(genomes))]
    cohort = kegg_map.project(names, "abcdef", [row for row, _ in pairs], [column for _, column in pairs])
    for name, kos in zip(names, genomes, strict=True):
        expected = {frozenset(left + right) for own, left, right in elements if set(own) & set(kos)}
        assert set(map(frozenset, cohort.hyperedges_of(name))) == expected
