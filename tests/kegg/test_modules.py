import re
from dataclasses import replace
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hypertaxa import Cohort, InputError, module_completeness
from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.modules import modules
from hypertaxa.glossary import Glossary
from hypertaxa.kegg import completeness
from hypertaxa.kegg.grammar import parse_modules, written
from tests.kegg.real import real_glossary

LETTERS = "ABCDE"

steps = st.recursive(
    st.sampled_from(LETTERS),
    lambda inner: st.builds(
        lambda sign, parts: f"({sign.join(parts)})", st.sampled_from(", +"), st.lists(inner, min_size=2, max_size=3)
    ),
    max_leaves=6,
)
definitions = st.lists(steps, min_size=1, max_size=3)
genomes = st.lists(st.sets(st.sampled_from(LETTERS), min_size=1), min_size=1, max_size=5)


def cohort_of(definitions, **organisms):
    rows = [(module, f"Name of {module}", "A; B", definition) for module, definition in definitions.items()]
    return Cohort.from_kos(organisms, glossary=Glossary.from_rows(modules=rows))


def has_step(step, kos):
    """Python's own `and` and `or` are the plain definition."""
    expression = re.sub("[ +]", " and ", step).replace(",", " or ")
    return eval(expression, {letter: letter in kos for letter in LETTERS})


def gaps(**chances):
    table = pd.DataFrame({"organism": "x", "ko": list(chances), "probability": list(chances.values())})
    return {"missing_chances": table}


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("A,B C", ["A,B", "C"]),
        ("(A,B C)", ["A,B+C"]),
        ("(A B+C,D)", ["A+B+C,D"]),
        ("(A,B)+C", ["(A,B)+C"]),
        ("A-B+C", ["A+C"]),
        ("A-(B,C) -D E", ["A", "E"]),
        ("-- A -- B --", ["A", "B"]),
        ("A B \n            C", ["A", "B", "C"]),
        ("M00002,C D", ["(A,B)+E,C", "D"]),
    ],
)
def test_the_grammar(definition, expected):
    parsed = parse_modules({"M00001": definition, "M00002": "A,B E"})
    assert [written(step) for step in parsed["M00001"].steps] == expected


@pytest.mark.parametrize("definition", ["", "--", "(A", "A)", "A,", "A+", "A;B", "M00001", "M00009", "M00002 A"])
def test_a_definition_that_cannot_be_read_is_left_out(definition):
    assert list(parse_modules({"M00001": definition, "M00002": "M00001", "M00003": "A"})) == ["M00003"]


@given(st.lists(definitions, min_size=1, max_size=3), genomes)
def test_steps_and_kos_follow_the_plain_definition(definitions, genomes):
    by_module = {f"M{number:05}": each for number, each in enumerate(definitions)}
    by_organism = {f"o{number}": kos for number, kos in enumerate(genomes)}
    cohort = cohort_of({module: " ".join(each) for module, each in by_module.items()}, **by_organism)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(completeness, "ROWS_PER_BLOCK", 2)
        table = module_completeness(cohort).set_index(["organism", "module"])
    counts = completeness.module_steps(cohort)
    for (row, (organism, kos)), (column, (module, definition)) in product(
        enumerate(by_organism.items()), enumerate(by_module.items())
    ):
        present = sum(has_step(step, kos) for step in definition)
        held = kos & set("".join(definition))
        assert counts.steps_present[row, column] == present
        assert ((organism, module) in table.index) == bool(held)
        if held:
            found = table.loc[(organism, module)]
            missing = set(found["missing"].split())
            assert (found["steps"], found["steps_present"]) == (len(definition), present)
            assert set(found["present"].split()) == held
            assert not missing & kos
            assert bool(missing) == (present < len(definition))
            assert all(has_step(step, kos | missing) for step in definition)


def test_an_alternative_to_what_is_there_is_not_missing():
    table = module_completeness(cohort_of({"M00001": "(A,B)+C-F (D,E)"}, x=["A", "F"]))
    assert list(table) == ["organism", "module", "name", "steps", "steps_present", "present", "missing"]
    assert table.to_numpy().tolist() == [["x", "M00001", "Name of M00001", 2, 0, "A F", "C D E"]]


@given(definitions, st.lists(st.sampled_from([0, 0.25, 0.75]), min_size=4, max_size=4))
def test_the_chance_of_a_module_is_the_highest_threshold_at_which_it_is_whole(definition, values):
    chances = dict(zip("BCDE", values, strict=True))
    table = modules(cohort_of({"M00001": " ".join(["A", *definition])}, x=["A"]), gaps(**chances))["modules"]

    def steps_from(threshold):
        kos = {"A", *(ko for ko, chance in chances.items() if chance >= threshold)}
        return 1 + sum(has_step(step, kos) for step in definition)

    (row,) = table.itertuples()
    assert row.chance_whole == max(threshold for threshold in (0, 0.25, 0.75, 1) if steps_from(threshold) == row.steps)
    assert (row.steps_present, row.steps_present + row.steps_predicted) == (steps_from(1), steps_from(0.5))
    assert set(row.predicted.split()) <= set(row.missing.split())


def test_predictions_stand_apart_from_what_was_seen():
    cohort = cohort_of({"M00001": "A (B,C) D+E", "M00002": "A,D", "M00003": "B", "M00004": "E"}, x=["A"])
    tables = modules(cohort, gaps(B=0.8, C=0.25, D=1.0, E=0.4))
    found = tables["modules"][["module", "steps_present", "present", "steps_predicted", "predicted", "chance_whole"]]
    assert found.to_numpy().tolist() == [
        ["M00001", 1, "A", 1, "B", 0.4],
        ["M00002", 1, "A", 0, "", 1.0],
        ["M00003", 0, "", 1, "B", 0.8],
    ]
    assert modules(cohort, gaps(B=1.0))["modules"]["chance_whole"].tolist() == [0, 1, 0.999]
    assert tables["module_summary"][["whole", "partial"]].to_numpy().tolist() == [[0, 1], [1, 0], [0, 0], [0, 0]]
    assert tables["module_steps"]["definition"].tolist() == ["A", "B,C", "D+E", "A,D", "B", "E"]


def test_a_module_is_not_judged_on_kos_that_were_never_looked_for():
    cohort = replace(cohort_of({"M00001": "A B", "M00002": "A C"}, x=["A", "C"]), covered_kos=("A", "B"))
    assert module_completeness(cohort)["module"].tolist() == ["M00001"]


def test_a_path_in_place_of_a_cohort_is_refused():
    with pytest.raises(InputError, match="must be a Cohort, not a str"):
        module_completeness("genomes/")


def test_without_modules_one_line_says_how_to_get_them():
    cohort = Cohort.from_kos({"x": ["K00001"]})
    with pytest.raises(InputError, match="refresh --map-only"):
        module_completeness(cohort)
    with pytest.raises(NotApplicable, match="refresh --map-only"):
        modules(cohort, {})
    assert completeness.module_steps(cohort).shares.shape == (1, 0)


def test_real_genomes_give_the_expected_steps(shared_data):
    kos = pd.read_csv(shared_data / "expected/kos_40.tsv.gz", sep="\t")
    expected = pd.read_csv(shared_data / "expected/modules_40.tsv.gz", sep="\t")
    cohort = Cohort.from_kos(kos.groupby("genome")["ko"].agg(list).to_dict(), glossary=real_glossary(shared_data))
    found = module_completeness(cohort)[["organism", "module", "steps", "steps_present"]]
    assert found.to_numpy().tolist() == sorted(expected.iloc[:, :4].to_numpy().tolist())


def test_every_real_definition_is_read(shared_data):
    later = pd.read_csv(shared_data / "kegg/replies/module_definitions_2026.tsv.gz", sep="\t", index_col="module")
    for table in (real_glossary(shared_data).modules, later):
        assert list(parse_modules(table["definition"].to_dict())) == list(table.index)
