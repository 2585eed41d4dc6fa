import io
import json
import pickle
import re

import duckdb
import numpy as np
import pandas as pd
import pytest
import skbio
from Bio import Phylo
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

from hypertaxa.errors import InputError
from hypertaxa.evaluation import matrix as blocks
from hypertaxa.methods import distances
from hypertaxa.report import OUTPUTS, files, write_square_tsv
from hypertaxa.report.tables import DERIVED
from storage.study.database import FORMAT_VERSION, database_bytes


def read_tsv(data):
    return pd.read_csv(io.BytesIO(data), sep="\t", dtype=str, keep_default_na=False)


def open_database(study, folder):
    (folder / "results.duckdb").write_bytes(database_bytes(study))
    return duckdb.connect(folder / "results.duckdb", read_only=True)


def test_the_text_tables_have_their_columns_and_no_baseline(study):
    written = files.text_files(study)
    scores, clusters = read_tsv(written["scores.tsv"]), read_tsv(written["clusters.tsv"])
    assert " ".join(scores) == (
        "method level n_organisms n_classes homogeneity ami ari k_selected silhouette homogeneity_selected cophenetic "
        "homogeneity_mean homogeneity_sd"
    )
    assert " ".join(clusters) == "method level organism cluster class"
    assert set(scores.method) == set(study.results)
    assert scores.loc[0, "n_classes"] == "2"
    assert tuple(clusters.query("method == 'boh-jaccard' and level == 'all'").organism) == study.cohort.organisms


def test_no_cell_for_a_spreadsheet_is_a_formula(hostile_study):
    clusters = read_tsv(files.text_files(hostile_study)["clusters.tsv"])
    assert set(clusters.organism) == {*hostile_study.cohort.organisms, "'=1+1"} - {"=1+1"}
    assert set(clusters["class"]) == {"<b>bold</b>", "'@SUM(1)", ""}


def test_trees_keep_names_and_merge_heights(hostile_study):
    text = files.text_files(hostile_study)["trees/boh-jaccard.nwk"].decode()
    organisms = list(hostile_study.cohort.organisms)
    assert sorted(leaf.name for leaf in Phylo.read(io.StringIO(text), "newick").get_terminals()) == organisms
    paths = skbio.TreeNode.read([text]).cophenet(organisms).data
    expected = squareform(cophenet(hostile_study.results["boh-jaccard"]["linkage"].to_numpy(float)))
    np.testing.assert_allclose(paths, expected, rtol=1e-5)


def test_a_tree_may_be_deeper_than_the_call_stack():
    n = 3000
    ladder = pd.DataFrame({"left": [0, *range(n, 2 * n - 2)], "right": range(1, n), "height": np.arange(1.0, n)})
    assert skbio.TreeNode.read([files.newick(ladder, [f"o{row}" for row in range(n)])]).count(tips=True) == n


def test_scikit_bio_reads_the_export_back_exactly(hostile_study, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 7)
    monkeypatch.setattr(files, "_CELLS_AT_ONCE", 30)
    matrix, file = distances(hostile_study.cohort, "histogram-cosine").to_numpy() * np.float32(1e-7), io.BytesIO()
    write_square_tsv(matrix, hostile_study.cohort.organisms, file)
    read = skbio.DistanceMatrix.read(io.StringIO(file.getvalue().decode()), format="lsmat")
    assert read.ids == hostile_study.cohort.organisms
    np.testing.assert_array_equal(read.data.astype(np.float32), matrix)


def test_the_export_refuses_a_name_that_would_shift_its_columns():
    with pytest.raises(InputError, match=r"Rename 'a\\tb'"):
        write_square_tsv(np.zeros((2, 2), np.float32), ["a\tb", "c"], io.BytesIO())


def test_the_database_answers_questions_in_sql(study, tmp_path):
    with open_database(study, tmp_path) as database:

        def ask(query):
            return database.execute(query).fetchall()

        assert ask("select version from format") == [(FORMAT_VERSION,)]
        assert set(ask("select distinct method from scores")) == {(name,) for name in (*study.results, "size-only")}
        assert ask(
            "select count(distinct organism) from nearest_references join organisms using (organism) where marked"
        ) == [(7,)]
        assert ask("select distinct pathways from markers where description = 'turns ' || hyperedge") == [
            ("Glycolysis",)
        ]
        assert ask("select distinct sum(organisms) from composition where level = 'all' group by method") == [(90,)]
        assert json.loads(ask("select value from provenance where key = 'command'")[0][0]) == "hypertaxa demo --seed 0"


def test_a_tiny_study_has_every_file_and_table(tiny_study, study, tmp_path):
    written = {path: data for output in OUTPUTS for path, data in output(tiny_study).items()}
    assert {"report.html", "scores.tsv", "clusters.tsv", "figures/tree-histogram-cosine.svg"} <= set(written)
    assert not any(re.search(rb"\b(nan|inf)\b", data) for path, data in written.items() if path.endswith(".svg"))
    schemas = []
    for number, each in enumerate((tiny_study, study)):
        (folder := tmp_path / str(number)).mkdir()
        with open_database(each, folder) as database:
            query = "select table_name, column_name, data_type from information_schema.columns"
            schemas.append(set(database.execute(query).fetchall()))
    # Analyses that do not apply have no tables.
    shared = set(tiny_study.tables) & set(study.tables)
    assert shared >= {*DERIVED, "scores", "misplaced", "training", "all_markers"}
    assert {column for column in schemas[0] ^ schemas[1] if column[0] in shared} == set()


def test_workers_can_be_sent_every_function():
    assert pickle.loads(pickle.dumps(OUTPUTS)) == OUTPUTS
