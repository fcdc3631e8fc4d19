"""Tying recordings whose faces match, without chaining strangers together as a corpus grows."""

from collections.abc import Iterator, Mapping
from statistics import NormalDist

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from dembench.core.arrays import Floats
from dembench.core.release import Tie
from dembench.curation.identity.groups import Apart

_STRANGERS_PER_FACE = 0.02  # false ties that chance may give each recording
_FACES_FOR_STATISTICS = 50
_TIGHTEST = 0.75  # of the model's own limit


def face_ties(
    faces: Mapping[str, Floats], subjects: Mapping[str, str], limit: float, apart: Apart = frozenset()
) -> Iterator[Tie]:
    """Cluster faces so that each cluster's mean distances stay within the limit, and tie each together."""
    ids = sorted(faces)
    if len(ids) < 2:
        return
    vectors = np.array([faces[key] for key in ids], np.float32)
    limit = corpus_limit(vectors, limit)
    for members in _neighbourhoods(vectors, limit):
        distances = pdist(vectors[members])
        clusters = fcluster(linkage(distances, "average"), limit, "distance")
        for cluster in np.flatnonzero(np.bincount(clusters) > 1):
            inside = members[clusters == cluster]
            # The 1 is added because a distance of 0 would count as no edge.
            lengths = squareform(pdist(vectors[inside]) + 1)
            names = np.array([subjects[ids[at]] for at in inside])
            for one, other in apart:  # so that the rest are tied around them
                lengths[np.ix_(names == one, names == other)] = lengths[
                    np.ix_(names == other, names == one)
                ] = 0
            tree = minimum_spanning_tree(lengths).tocoo()
            for first, second, length in zip(inside[tree.row], inside[tree.col], tree.data, strict=True):
                a, b = sorted((ids[first], ids[second]))
                if subjects[a] != subjects[b]:
                    yield Tie("face", a, b, f"The faces lie {length - 1:.2f} apart, where {limit:.2f} links.")


def corpus_limit(vectors: Floats, limit: float) -> float:
    """Tighten a limit that was set for one pair, by how close this many strangers come to each other."""
    if len(vectors) < _FACES_FOR_STATISTICS:
        return limit
    # Nearly every pair is of strangers, and quartiles ignore the few that are not.
    low, middle, high = np.percentile(pdist(vectors[:: -(-len(vectors) // 1000)]), [25, 50, 75])
    strangers = NormalDist(middle, max(high - low, 1e-6) / 1.349)
    return float(np.clip(strangers.inv_cdf(_STRANGERS_PER_FACE / len(vectors)), _TIGHTEST * limit, limit))


def _neighbourhoods(vectors: Floats, limit: float) -> Iterator[np.ndarray]:
    """Sets of faces that close pairs connect. No cluster reaches beyond one."""
    squares = (vectors**2).sum(axis=1)
    edges = []
    for start in range(0, len(vectors), 512):
        rows = slice(start, start + 512)
        close = squares[rows, None] + squares - 2 * vectors[rows] @ vectors.T <= limit**2 + 1e-5
        edges.append(np.argwhere(close).astype(np.int32) + np.array([start, 0], np.int32))
    pairs = np.concatenate(edges)
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(vectors),) * 2)
    _, parts = connected_components(graph, directed=False)
    for part in np.flatnonzero(np.bincount(parts) > 1):
        yield np.flatnonzero(parts == part)
