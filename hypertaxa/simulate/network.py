"""A simulated map of reactions."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

KEGG_HYPEREDGES = 3000

_CHANCE_OF_ENDING = 0.28  # At each reaction of a pathway.
_CHANCE_OF_REJOINING = 0.3
_CHANCES_OF_COFACTORS = (0.92, 0.07, 0.01)  # Of none, one and two.
_PREFERENCE_FOR_OLD_COMPOUNDS = 2.5
_LOG_ODDS_OF_RARE_PATHWAYS = -7.0  # Those beyond the size of KEGG's map.


@dataclass(frozen=True, eq=False)
class Network:
    """`pathway_of` gives each reaction's pathway, and `log_odds` those of an organism having each pathway."""

    reactions: list[list[str]]
    pathway_of: NDArray[np.int64]
    log_odds: NDArray[np.float64]


def simulate_network(size: int, rng: np.random.Generator) -> Network:
    """Chains of reactions that branch from, and often rejoin, older and commoner ones."""
    reactions: list[list[int]] = []
    pathway_of: list[int] = []
    log_odds: list[float] = []
    compounds = 2

    def older() -> int:
        return int(min(compounds, KEGG_HYPEREDGES) * rng.random() ** _PREFERENCE_FOR_OLD_COMPOUNDS)

    while len(reactions) < size:
        fresh = range(compounds, compounds + rng.geometric(_CHANCE_OF_ENDING) - 1)
        rejoins = not fresh or rng.random() < _CHANCE_OF_REJOINING
        chain = [older(), *fresh, *([older()] if rejoins else [])]
        for pair in pairwise(chain):
            cofactors = [older() for _ in range(rng.choice(3, p=_CHANCES_OF_COFACTORS))]
            reactions.append([*pair, *cofactors])
            pathway_of.append(len(log_odds))
        compounds += len(fresh)
        log_odds.append(_log_odds(len(reactions) / KEGG_HYPEREDGES, rng))
    names = [f"sim:C{number:05}" for number in rng.permutation(compounds)]
    named = [[names[compound] for compound in reaction] for reaction in reactions]
    return Network(named, np.array(pathway_of), np.array(log_odds))


def _log_odds(rank: float, rng: np.random.Generator) -> float:
    """From nearly universal at rank 0 to rare at 1, which is the size of KEGG's map."""
    return 3.2 - 9 * rank**0.7 + rng.normal(0, 0.7) if rank <= 1 else _LOG_ODDS_OF_RARE_PATHWAYS
