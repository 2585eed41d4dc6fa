"""A cohort's hypergraphs in the forms of NetworkX and PyTorch Geometric. Both are imported when they are used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hypertaxa.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data.hypergraph_data import HyperGraphData

    from hypertaxa.cohort import Cohort


def bipartite_graph(cohort: Cohort, organism: str) -> nx.Graph:
    """See `Cohort.to_networkx`."""
    import networkx as nx

    _check_has_hyperedges(cohort)
    annotations = cohort.annotations.to_dict("index")
    graph = nx.Graph(name=organism)
    for hyperedge in cohort.hyperedges_of(organism):
        graph.add_node(hyperedge, bipartite=1, **annotations.get(" ".join(hyperedge), {}))
        graph.add_nodes_from(hyperedge, bipartite=0)
        graph.add_edges_from((compound, hyperedge) for compound in hyperedge)
    return graph


def pyg_hypergraphs(cohort: Cohort) -> list[HyperGraphData]:
    """See `Cohort.to_pyg`."""
    import torch
    from torch_geometric.data.hypergraph_data import HyperGraphData

    _check_has_hyperedges(cohort)
    membership = cohort.membership
    hypergraphs = []
    for row, organism in enumerate(cohort.organisms):
        hyperedges = membership.indices[membership.indptr[row] : membership.indptr[row + 1]]
        incidence = cohort.incidence[hyperedges].tocoo()
        compounds, nodes = np.unique(incidence.col, return_inverse=True)
        hypergraph = HyperGraphData(
            edge_index=torch.tensor(np.stack([nodes, incidence.row]), dtype=torch.long),
            compound=torch.tensor(compounds, dtype=torch.long),
            hyperedge=torch.tensor(hyperedges, dtype=torch.long),
            organism=organism,
            num_nodes=len(compounds),
        )
        hypergraphs.append(hypergraph)
    return hypergraphs


def _check_has_hyperedges(cohort: Cohort) -> None:
    if cohort.kos and not cohort.has_hyperedges:
        raise InputError(
            "This cohort has KOs and no hyperedges, as it was read without KEGG's map. Fetch the map with "
            "`hypertaxa refresh --map-only`, or give `read` a KGML file as kegg_map=."
        )
