"""A tool's output folder is read as it is, and each genome in it once."""

import pytest

from hypertaxa import read
from tests.readers.conftest import kos_by_genome

HMMER = "# target name        accession  query name\ng1 - K00001 - 1e-9 50 0.1\n"
WORKSHEET = "Module step\tKO id\ta Module step presence\tb Module step presence\nM00001+01\tK00001\tPresent\tAbsent\n"


def detail(*kos):
    return "".join(f"*\tg{ko}\tK{ko:05d}\t10.0\t50.1\t1e-9\tname\n" for ko in kos)


def mapper(*kos):
    return "".join(f"g{ko}\tK{ko:05d}\n" for ko in kos)


FOLDERS = {
    "two forms": {"a.txt": detail(1, 2), "a_mapper.txt": mapper(1, 2), "b.txt": detail(1), "b.filtered.txt": detail(1)},
    "two forms in each genome's folder": {
        "a/detail.txt": detail(1, 2),
        "a/mapper.txt": mapper(1, 2),
        "b/detail.txt": detail(1),
        "b/mapper.txt": mapper(1),
    },
    "KofamScan's temporary files": {
        "a.txt": detail(1, 2),
        "b.txt": detail(1),
        "tmp/tabular/tabular.txt": "K00001\n" + HMMER,
    },
    "METABOLIC": {
        "KEGG_identifier_result/a.result.txt": "K00001\t1\nK00002\t2\n",
        "KEGG_identifier_result/b.result.txt": "K00001\t1\nK00002\t\n",
        "intermediate_files/Hmmsearch_Outputs/K00001.hmm.total.hmmsearch_result.txt": HMMER,
        "METABOLIC_result_each_spreadsheet/METABOLIC_result_worksheet4.tsv": WORKSHEET,
    },
    "JGI": {
        "a.tsv": mapper(1, 2),
        "b.tsv": mapper(1),
        "b_functional_annotation.gff": "c\tx\tCDS\t1\t9\t.\t+\t0\tID=g1;ko=KO:K00001\n",
        "b_product_names.tsv": "g1\tadh\tKO:K00001\n",
    },
}


@pytest.mark.parametrize("name", FOLDERS)
def test_each_genome_is_read_once(write, tmp_path, name):
    for path, text in FOLDERS[name].items():
        write(f"out/{path}", text)
    assert kos_by_genome(read(tmp_path / "out")) == {"a": {1, 2}, "b": {1}}


def test_two_results_that_differ_are_both_kept_and_named(write):
    write("out/a.txt", mapper(1, 2))
    cohort = read(write("out/a_filtered.txt", mapper(1)).parent)
    assert kos_by_genome(cohort) == {"a": {1, 2}, "a_filtered": {1}}
    assert cohort.origin.notes == ("These may be two results for one genome, and both were read: a and a_filtered.",)
