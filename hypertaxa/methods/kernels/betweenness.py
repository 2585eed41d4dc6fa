"""Exact betweenness, block by block.

Shortest paths cross from one biconnected block to the next at a cut node, so those crossings are counted in closed
form. Brandes' search runs only inside each block, with every node weighted by the nodes that hang from it.

A large hyperedge is a clique, on which that search would be cubic. So twins, which are joined to each other and to the
same others, become one node with several `copies`. And once a search has reached a whole clique, it does not walk the
clique's edges: the nodes that are left look for their neighbours in it (Beamer's bottom-up step).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled, subroutine

Ids = NDArray[np.uint32]

_DENSE_DEGREE = 32  # Below this mean degree, twins and bottom-up steps gain too little.


def betweenness(indptr: Ids, neighbours: Ids) -> NDArray[np.float64]:
    """Of a simple undirected graph, as a share of the ordered pairs of other nodes."""
    nodes = len(indptr) - 1
    pairs = max((nodes - 1) * (nodes - 2), 1)
    if len(neighbours) <= _DENSE_DEGREE * nodes:
        return _paths_through(indptr, neighbours, np.ones(nodes)) / pairs
    _, kept, merged_into, copies = np.unique(
        _neighbourhood_hashes(indptr, neighbours), return_index=True, return_inverse=True, return_counts=True
    )
    graph = csr_array((np.ones(len(neighbours), bool), neighbours, indptr), shape=(nodes, nodes))[kept][:, kept]
    paths = _paths_through(graph.indptr.astype(np.uint32), graph.indices.astype(np.uint32), copies.astype(float))
    return (paths / copies)[merged_into] / pairs


def _neighbourhood_hashes(indptr: Ids, neighbours: Ids) -> NDArray[np.uint64]:
    """The sum of a random 64-bit number for the node and for each neighbour: equal for twins, and for no others."""
    numbers = np.random.default_rng(0).integers(2**64, size=len(indptr) - 1, dtype=np.uint64)
    running = np.zeros(len(neighbours) + 1, np.uint64)
    np.cumsum(numbers[neighbours], out=running[1:])
    return numbers + running[indptr[1:]] - running[indptr[:-1]]


def _paths_through(indptr: Ids, neighbours: Ids, copies: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each node, the ordered pairs of others whose shortest paths pass through it, each by its share of paths."""
    nodes = len(copies)
    members = np.empty(2 * nodes, np.uint32)
    beyond = np.empty(2 * nodes)
    bounds = np.zeros(nodes + 1, np.int64)
    component_sizes = np.empty(nodes)
    blocks = _find_blocks(
        indptr,
        neighbours,
        np.full((6, nodes), -1),
        np.array([copies, copies]),
        members,
        beyond,
        bounds,
        component_sizes,
    )
    paths = (component_sizes - copies) ** 2
    _add_blocks(
        indptr,
        neighbours,
        copies,
        (members, beyond, bounds[: blocks + 1], component_sizes),
        np.full(nodes, -1),
        np.zeros((3, nodes + 1), np.uint32),
        np.empty((3, len(neighbours) + 1), np.uint32),
        np.empty((5, nodes)),
        paths,
    )
    return paths


@compiled
def _find_blocks(
    indptr: Ids,
    neighbours: Ids,
    scratch: NDArray,
    sizes: NDArray,
    members: Ids,
    beyond: NDArray,
    bounds: NDArray,
    component_sizes: NDArray,
) -> int:
    """Hopcroft and Tarjan's search. It fills its last four arguments, and returns the number of blocks.

    Block b is `members[bounds[b]:bounds[b + 1]]`, with its top node last. Beside each member, `beyond` has the number
    of nodes that reach the block through it, itself included.
    """
    found_at = scratch[0]  # −1 until then.
    low = scratch[1]
    by_time = scratch[2]
    path = scratch[3]
    pending = scratch[4]
    next_edge = scratch[5]
    subtree = sizes[0]
    hanging = sizes[1]
    clock = blocks = filled = 0
    for root in range(len(indptr) - 1):
        if found_at[root] >= 0:
            continue
        first_block = blocks
        depth = waiting = 0
        path[0] = by_time[clock] = root
        found_at[root] = low[root] = clock
        next_edge[root] = indptr[root]
        clock += 1
        while True:
            node = path[depth]
            if next_edge[node] < indptr[node + 1]:
                other = neighbours[next_edge[node]]
                next_edge[node] += 1
                if found_at[other] >= 0:
                    low[node] = min(low[node], found_at[other])
                    continue
                depth += 1
                path[depth] = pending[waiting] = by_time[clock] = other
                found_at[other] = low[other] = clock
                next_edge[other] = indptr[other]
                waiting += 1
                clock += 1
                continue
            if depth == 0:
                break
            depth -= 1
            parent = path[depth]
            low[parent] = min(low[parent], low[node])
            subtree[parent] += subtree[node]
            if low[node] >= found_at[parent]:
                while waiting > 0 and found_at[pending[waiting - 1]] >= found_at[node]:
                    waiting -= 1
                    members[filled] = pending[waiting]
                    beyond[filled] = hanging[pending[waiting]]
                    filled += 1
                members[filled] = parent
                beyond[filled] = -subtree[node]  # The component's size is added once it is known.
                hanging[parent] += subtree[node]
                filled += 1
                blocks += 1
                bounds[blocks] = filled
        for block in range(first_block, blocks):
            beyond[bounds[block + 1] - 1] += subtree[root]
        for time in range(found_at[root], clock):
            component_sizes[by_time[time]] = subtree[root]
    return blocks


@compiled
def _add_blocks(
    indptr: Ids,
    neighbours: Ids,
    copies: NDArray,
    blocks: tuple[NDArray, ...],
    place_in_block: NDArray,
    node_ids: Ids,
    edge_ids: Ids,
    node_values: NDArray,
    paths: NDArray,
) -> None:
    """Correct `paths`, which starts as all pairs, for each block. The four arguments before it are scratch space."""
    members, beyond, bounds, component_sizes = blocks
    block_indptr = node_ids[2]
    block_neighbours = edge_ids[2]
    block_copies = node_values[3]
    through = node_values[4]
    for block in range(len(bounds) - 1):
        start = bounds[block]
        count = bounds[block + 1] - start
        for entry in range(start, start + count):
            on_this_side = component_sizes[members[start]] - beyond[entry]
            paths[members[entry]] -= on_this_side * on_this_side
        if count <= 3:  # An edge or a triangle.
            continue
        for index in range(count):
            place_in_block[members[start + index]] = index
        filled = 0
        for index in range(count):
            node = members[start + index]
            for edge in range(indptr[node], indptr[node + 1]):
                block_neighbours[filled] = place_in_block[neighbours[edge]]
                filled += place_in_block[neighbours[edge]] >= 0
            block_indptr[index + 1] = filled
            block_copies[index] = copies[node]
            through[index] = 0
        _brandes(beyond[start : start + count], node_ids, edge_ids, node_values)
        for index in range(count):
            place_in_block[members[start + index]] = -1
            paths[members[start + index]] += through[index]


@subroutine(error_model="numpy")
def _brandes(weights: NDArray, node_ids: Ids, edge_ids: Ids, node_values: NDArray) -> None:
    """Add to `through`, for a connected graph in which a path from s to t counts weights[s] × weights[t] times.

    The search only lists the edges that lie on shortest paths, and does so without branching on the data.
    """
    nodes = len(weights)
    depths = node_ids[0]
    queue = node_ids[1]
    indptr = node_ids[2]
    tails = edge_ids[0]
    heads = edge_ids[1]
    neighbours = edge_ids[2]
    path_counts = node_values[0]
    shares = node_values[1]
    onward = node_values[2]
    copies = node_values[3]
    through = node_values[4]
    is_dense = indptr[nodes] > _DENSE_DEGREE * nodes
    for source in range(nodes):
        for node in range(nodes):
            depths[node] = nodes + 1
            path_counts[node] = 0
            onward[node] = 0
        depths[source] = 0
        queue[0] = source
        queued = np.uint64(1)
        listed = np.uint64(0)
        last_depth = np.uint32(0)
        is_bottom_up = False
        for position in range(nodes):
            tail = queue[position]
            depth = np.uint32(depths[tail] + 1)
            if is_dense and depth > last_depth:
                last_depth = depth
                is_bottom_up = _edges_gained_bottom_up(nodes, depths[tail], node_ids) > 0
                if is_bottom_up:
                    queued, listed = _search_bottom_up(nodes, depths[tail], node_ids, edge_ids, queued, listed)
            if is_bottom_up:
                continue
            for edge in range(indptr[tail], indptr[tail + 1]):
                other = neighbours[edge]
                known = depths[other]
                queue[queued] = heads[listed] = other
                tails[listed] = tail
                depths[other] = min(known, depth)
                queued += np.uint64(known > depth)
                listed += np.uint64(known >= depth)
        path_counts[source] = 1
        for edge in range(listed):
            path_counts[heads[edge]] += path_counts[tails[edge]] * copies[heads[edge]]
        for node in range(nodes):
            shares[node] = weights[node] / path_counts[node]
        for step in range(listed):
            last = listed - np.uint64(1) - step
            head = heads[last]
            onward[tails[last]] += (shares[head] + onward[head]) * copies[head]
        onward[source] = 0
        for node in range(nodes):
            through[node] += weights[source] * path_counts[node] * onward[node]


@subroutine
def _edges_gained_bottom_up(nodes: int, frontier: int, node_ids: Ids) -> np.int64:
    """The edges of the nodes at the depth `frontier`, less those of the nodes not yet reached."""
    depths = node_ids[0]
    indptr = node_ids[2]
    gained = np.int64(0)
    for node in range(nodes):
        degree = np.int64(indptr[node + 1] - indptr[node])
        if depths[node] == frontier:
            gained += degree
        elif depths[node] > nodes:
            gained -= degree
    return gained


@subroutine
def _search_bottom_up(
    nodes: int, frontier: int, node_ids: Ids, edge_ids: Ids, queued: np.uint64, listed: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Queue the nodes one step beyond the depth `frontier`, and list their edges from it. Returns both new counts."""
    depths = node_ids[0]
    queue = node_ids[1]
    indptr = node_ids[2]
    tails = edge_ids[0]
    heads = edge_ids[1]
    neighbours = edge_ids[2]
    for node in range(nodes):
        if depths[node] <= nodes:
            continue
        listed_before = listed
        for edge in range(indptr[node], indptr[node + 1]):
            tails[listed] = neighbours[edge]
            heads[listed] = node
            listed += np.uint64(depths[neighbours[edge]] == frontier)
        if listed > listed_before:
            depths[node] = frontier + 1
            queue[queued] = node
            queued += np.uint64(1)
    return queued, listed
