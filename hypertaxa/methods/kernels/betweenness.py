"""Exact betweenness, block by block.

Shortest paths cross from one biconnected block to the next at a cut node, so those crossings are counted in closed
form. Brandes' search runs only inside each block, with every node weighted by the nodes that hang from it.
"""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.compiled import compiled


@compiled
def betweenness(indptr: NDArray[np.uint32], neighbours: NDArray[np.uint32]) -> NDArray[np.float64]:
    """Of a simple undirected graph, as a share of the ordered pairs of other nodes."""
    nodes = len(indptr) - 1
    members, bounds, beyond, component_sizes = _blocks(indptr, neighbours)
    paths = (component_sizes - 1.0) ** 2
    inside = np.full(nodes, -1, np.int32)
    for block in range(len(bounds) - 1):
        start, stop = bounds[block], bounds[block + 1]
        size = component_sizes[members[start]]
        for entry in range(start, stop):
            paths[members[entry]] -= (size - beyond[entry]) ** 2
        if stop - start > 3:
            block_indptr, block_neighbours = _subgraph(indptr, neighbours, members[start:stop], inside)
            through = _weighted_brandes(block_indptr, block_neighbours, beyond[start:stop])
            for entry in range(start, stop):
                paths[members[entry]] += through[entry - start]
    return paths / max((nodes - 1) * (nodes - 2), 1)


@compiled
def _blocks(indptr: NDArray, neighbours: NDArray) -> tuple[NDArray, ...]:
    """Hopcroft and Tarjan's search. Block b is `members[bounds[b]:bounds[b + 1]]`, with its top node last.

    Beside each member stands the number of nodes that reach the block through it, itself included.
    """
    nodes = len(indptr) - 1
    members, beyond = np.empty(2 * nodes, np.int32), np.empty(2 * nodes)
    bounds, component_sizes = np.zeros(nodes + 1, np.int32), np.empty(nodes)
    found, low, by_time = np.full(nodes, -1, np.int32), np.empty(nodes, np.int32), np.empty(nodes, np.int32)
    subtree, hanging = np.ones(nodes), np.ones(nodes)
    path, pending, cursor = np.empty(nodes, np.int32), np.empty(nodes, np.int32), indptr[:-1].copy()
    clock = blocks = filled = 0
    for root in range(nodes):
        if found[root] >= 0:
            continue
        first_block, depth, waiting = blocks, 0, 0
        path[0] = by_time[clock] = root
        found[root] = low[root] = clock
        clock += 1
        while True:
            node = path[depth]
            if cursor[node] < indptr[node + 1]:
                other = neighbours[cursor[node]]
                cursor[node] += 1
                if found[other] >= 0:
                    low[node] = min(low[node], found[other])
                    continue
                path[depth + 1] = pending[waiting] = by_time[clock] = other
                found[other] = low[other] = clock
                depth, waiting, clock = depth + 1, waiting + 1, clock + 1
                continue
            if depth == 0:
                break
            depth -= 1
            parent = path[depth]
            low[parent] = min(low[parent], low[node])
            subtree[parent] += subtree[node]
            if low[node] >= found[parent]:
                while waiting and found[pending[waiting - 1]] >= found[node]:
                    waiting -= 1
                    members[filled], beyond[filled] = pending[waiting], hanging[pending[waiting]]
                    filled += 1
                # The component's size is added once it is known.
                members[filled], beyond[filled] = parent, -subtree[node]
                hanging[parent] += subtree[node]
                filled, blocks = filled + 1, blocks + 1
                bounds[blocks] = filled
        for block in range(first_block, blocks):
            beyond[bounds[block + 1] - 1] += subtree[root]
        for time in range(found[root], clock):
            component_sizes[by_time[time]] = subtree[root]
    return members, bounds[: blocks + 1], beyond, component_sizes


@compiled
def _subgraph(indptr: NDArray, neighbours: NDArray, members: NDArray, inside: NDArray) -> tuple[NDArray, NDArray]:
    """`inside` is scratch space, all −1 before and after."""
    room = np.uint64(0)
    for index, node in enumerate(members):
        inside[node] = index
        room += indptr[node + 1] - indptr[node]
    starts, kept, filled = np.zeros(len(members) + 1, np.uint32), np.zeros(np.int64(room) + 1, np.uint32), 0
    for index, node in enumerate(members):
        for edge in range(indptr[node], indptr[node + 1]):
            kept[filled] = inside[neighbours[edge]]
            filled += inside[neighbours[edge]] >= 0
        starts[index + 1] = filled
    inside[members] = -1
    return starts, kept


@compiled(error_model="numpy")
def _weighted_brandes(indptr: NDArray, neighbours: NDArray, weights: NDArray) -> NDArray[np.float64]:
    """Of a connected graph in which a path from s to t counts weights[s] × weights[t] times.

    The search only lists the edges that lie on shortest paths, and does so without branching on the data.
    """
    nodes, one = len(weights), np.uint64(1)
    through, counts, shares, onward = np.zeros(nodes), np.empty(nodes), np.empty(nodes), np.empty(nodes)
    depths, queue = np.empty(nodes, np.uint32), np.empty(nodes + 1, np.uint32)
    tails, heads = np.empty(len(neighbours), np.uint32), np.empty(len(neighbours), np.uint32)
    for source in range(nodes):
        depths[:] = nodes + 1
        depths[source], queue[0] = 0, source
        queued, listed = one, np.uint64(0)
        for position in range(nodes):
            node = queue[position]
            depth = np.uint32(depths[node] + 1)
            for edge in range(indptr[node], indptr[node + 1]):
                other = neighbours[edge]
                known = depths[other]
                queue[queued] = heads[listed] = other
                tails[listed], depths[other] = node, min(known, depth)
                queued += np.uint64(known > depth)
                listed += np.uint64(known >= depth)
        counts[:] = onward[:] = 0
        counts[source] = 1
        for edge in range(listed):
            counts[heads[edge]] += counts[tails[edge]]
        for node in range(nodes):
            shares[node] = weights[node] / counts[node]
        for edge in range(np.int64(listed) - 1, -1, -1):
            head = heads[np.uint64(edge)]
            onward[tails[np.uint64(edge)]] += shares[head] + onward[head]
        onward[source] = 0
        for node in range(nodes):
            through[node] += weights[source] * counts[node] * onward[node]
    return through
