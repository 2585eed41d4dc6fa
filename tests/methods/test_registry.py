import os
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache, partial, update_wrapper

import numpy as np
import pytest
from numba import njit

from hypertaxa import Cohort, InputError
from hypertaxa.methods import METHODS, Method, Representation, applicable_methods, distances, embed
from hypertaxa.methods.kernels.sets import jaccard

HYPEREDGES = METHODS["boh-jaccard"].representation


def powered(a, b, power):
    return jaccard(a, b) ** power


def closure(power):
    return lambda a, b: jaccard(a, b) ** power


class Powered:
    def __init__(self, power):
        self.power = np.array([power])

    def __call__(self, a, b):
        return jaccard(a, b) ** self.power


def in_a_module(source):
    namespace = {"__name__": "their_package"}
    exec(source, namespace)
    return namespace["f"]


FACTORIES = [
    lambda power: update_wrapper(partial(powered, power=power), powered),
    lambda power: update_wrapper(Powered(power), powered),
    lambda power: cache(closure(power)),
    lambda power: in_a_module(f"POWER = {power}\ndef f(a, b): return a**POWER"),
    lambda power: in_a_module(f"def helper(a): return a**{power}\ndef f(a, b): return helper(a)"),
    closure,
    Powered,
    lambda power: Powered(power).__call__,
    lambda power: partial(powered, power=power),
    lambda power: lambda a, b, power=power: jaccard(a, b) ** power,
    lambda power: njit(lambda a, b: a**power),
]


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("factory", FACTORIES)
def test_the_functions_of_one_factory_are_told_apart(factory):
    one, again, other = (Method("m", "own", "", HYPEREDGES, factory(power)) for power in (1, 1, 2))
    assert one.identity == again.identity != other.identity
    one, again, other = (Representation("r", factory(power)) for power in (1, 1, 2))
    assert one.identity == again.identity != other.identity


def test_built_in_methods_keep_their_identities_and_lend_them_to_no_other():
    assert METHODS["boh-jaccard"].identity == METHODS["jaccard-kernel"].identity == ("hyperedges", "jaccard", 1)
    assert METHODS["hypertaxa"].identity == ("weighted-hyperedges", "_distances", 1)
    assert replace(HYPEREDGES, features=closure(1)).identity != HYPEREDGES.identity


def test_a_scripts_method_has_one_identity_in_every_process_and_follows_its_globals():
    code = """
from hypertaxa.methods import Method, Representation
from hypertaxa.methods.kernels.sets import jaccard
for POWER in (1, 2):
    features = Representation("r", lambda state, organisms: organisms in {"a", "b", "c", "d"})
    print(Method("m", "own", "", features, lambda a, b: jaccard(a, b) ** POWER).identity)
"""
    first, second = (python(code, PYTHONHASHSEED=seed).stdout.splitlines() for seed in "12")
    assert first == second
    assert first[0] != first[1]


def test_a_package_adds_methods_through_its_entry_points(tmp_path):
    (tmp_path / "plugin.py").write_text(
        "from dataclasses import replace\nfrom hypertaxa.methods import find_method\n"
        "MINE = replace(find_method('edit'), name='Mine')\nCLASH = [find_method('edit')]\n"
        "PATH = replace(MINE, name='a/b')\n"
    )
    info = tmp_path / "plugin-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    points = "a = gone:X\nb = plugin:MINE\nc = plugin:CLASH\nd = plugin:PATH\n"
    (info / "entry_points.txt").write_text(f"[hypertaxa.methods]\n{points}")
    done = python(
        f"import sys; sys.path.append({str(tmp_path)!r}); import plugin; from hypertaxa.methods import METHODS;"
        "last = plugin.find_method(list(METHODS)[-1]);"
        "print(last.name, {'torch', 'gensim', 'sklearn', 'scipy.stats'} & set(sys.modules))"
    )
    assert done.stdout == "Mine set()\n"
    assert "'a/b' cannot name a method" in done.stderr
    assert "gone:X gives no method" in done.stderr
    assert "already a method named edit" in done.stderr


def test_a_method_on_kos_sees_the_covered_ones_and_each_kind_refuses_the_others_cohort():
    representation = Representation("kos", lambda state, organisms: organisms.ko_membership, reads="kos")
    method = Method("mine", "genes", "", representation, jaccard)
    genomes = Cohort.from_kos({"a": ["K00001", "K00003"], "b": ["K00001", "K00002"]}, covered_kos=("K00001", "K00002"))
    assert distances(genomes, method).loc["a", "b"] == 0.5
    assert embed(genomes, method).shape == (2, 2)
    assert "edit" not in applicable_methods(genomes)
    with pytest.raises(InputError, match="edit compares hyperedges, and the cohort has none"):
        distances(genomes, "edit")
    models = Cohort.from_sets({"a": [["x", "y"]]})
    assert "edit" in applicable_methods(models)
    with pytest.raises(InputError, match="mine compares KOs"):
        distances(models, method)


def test_a_copy_of_a_built_in_method_as_a_worker_gets_it_keeps_its_identity():
    for method in METHODS.values():
        copy = pickle.loads(pickle.dumps(replace(method, representation=replace(method.representation))))
        assert copy.identity == method.identity
        assert "#" not in copy.identity[0]
