"""autoencoders.npz holds what hypertaxa 0.1.0 fitted on COHORT (2 dimensions, 3 steps), and the embeddings it gave."""

from pathlib import Path

import numpy as np
import pytest

import hypertaxa

# Today's training would treat "hub" as one.
COHORT = hypertaxa.Cohort.from_sets(
    {
        name: [*(["hub", f"c{number}"] for number in range(size)), ["c1", "c2", "c3"]]
        for name, size in {"a": 45, "b": 30, "c": 8}.items()
    }
)


@pytest.mark.parametrize("method", ["hgae-hyperedges", "hgae-complete", "hgae-onehot"])
def test_they_embed_as_they_did(method):
    stored = np.load(Path(__file__).with_name("autoencoders.npz"))
    state = {name.removeprefix(f"{method}/"): stored[name] for name in stored if name.startswith(f"{method}/")}
    embedded = hypertaxa.embed(COHORT, method, state=state)
    np.testing.assert_allclose(embedded, stored[f"embedding of {method}"], atol=1e-6)
