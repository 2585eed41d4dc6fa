"""How far one convolution can move the commonest compound's vector while the other compounds' stay where they are.

    python -m benchmarks.hubs MODEL

A convolution is a matrix P, which differs from one organism to the next. Least squares finds the one input x for which
P x is nearest to 1 at that compound and 0 at all others, in every organism. This prints the mean value that the
compound then gets: 1 if its vector is free, and 0 if the others decide it. It depends on no optimiser.
"""

import argparse

import numpy as np
from scipy.sparse import diags_array

import hypertaxa
from benchmarks.placement_quality import thinned_copies
from hypertaxa.cohort import Cohort

_STRAINS = 40


def freedom(cohort: Cohort) -> float:
    hub = np.argmax((cohort.membership @ cohort.incidence.astype(float)).sum(axis=0))
    gram = np.zeros((len(cohort.compounds),) * 2)
    hub_row = np.zeros(len(cohort.compounds))
    for row in range(len(cohort)):
        incidence = cohort.incidence[cohort.membership[[row]].indices].astype(float)
        to_hyperedges = diags_array(1 / incidence.sum(axis=1)) @ incidence
        to_compounds = diags_array(1 / np.maximum(incidence.sum(axis=0), 1)) @ incidence.T
        convolution = (to_compounds @ to_hyperedges).toarray()
        gram += convolution.T @ convolution / len(cohort)
        hub_row += convolution[hub] / len(cohort)
    return float(hub_row @ np.linalg.lstsq(gram, hub_row)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    model = hypertaxa.read(parser.parse_args().model)
    rng = np.random.default_rng(0)
    strains = thinned_copies(model, np.zeros(_STRAINS, int), rng.uniform(0.7, 1, _STRAINS), rng)
    print(f"The model alone: {freedom(model):.3f}")
    print(f"{_STRAINS} simulated strains: {freedom(strains):.3f}")


if __name__ == "__main__":
    main()
