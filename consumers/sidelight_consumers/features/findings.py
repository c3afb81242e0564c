"""The clusters of traffic that fail more than the rest, or that are new since a spike began.

The groups that are tested come from the prompts alone, and the correction counts all of them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import spatial, special, stats
from scipy.cluster import hierarchy

from sidelight_consumers.features.communities import membership, renumbered
from sidelight_consumers.features.corpus import Traffic
from sidelight_consumers.features.matrix import Array, column_blocks
from sidelight_core.reports import SIGNALS
from sidelight_core.store.discoveries import Excess, ExcessKind

Counts = tuple[Any, Any]
"""Hits and calls: two numbers, or two arrays."""

_RELATED = 0.15
"""The least mean cosine between the centres of pieces of one topic."""
_NEW_ODDS = 5
"""A cluster is new if its share of the traffic has grown about this many times."""
# Twice the log of the likelihood ratio. The best of all moments in steady traffic stays under it.
_SPIKE_EVIDENCE = 20


def spike_start(traffic: Traffic) -> float | None:
    """The moment that best parts a lower rate of flags from a later, higher one, if any does."""
    best, start = float(_SPIKE_EVIDENCE), None
    for signal in SIGNALS:
        counted, flagged = traffic.verdicts(signal)
        order = np.argsort(traffic.started_at[counted], kind="stable")
        times, flags = traffic.started_at[counted][order], flagged[counted][order]
        if (total := len(flags)) < 2:
            continue
        calls, hits = np.arange(1, total), np.cumsum(flags)[:-1]
        later_calls, later_hits = total - calls, flags.sum() - hits
        gain = _fit(hits, calls) + _fit(later_hits, later_calls) - _fit(flags.sum(), total)
        evidence = 2 * gain * (later_hits / later_calls > hits / calls) * (np.diff(times) > 0)
        if evidence.max() > best:
            best, start = evidence.max(), float(times[evidence.argmax() + 1])
    return start


def excesses(
    labels: Array, traffic: Traffic, spike: float | None, max_q: float, tried: int = 0
) -> list[list[Excess]]:
    """What each cluster has significantly more of than the rest, by Fisher's exact test.

    The correction allows for at least `tried` tests.
    """
    found: list[list[Excess]] = [[] for _ in range(labels.max() + 1)]
    tests, chances = [], []
    for kind, counted, hit in _outcomes(traffic, spike):
        calls, hits = (
            np.bincount(labels[r], minlength=len(found)) for r in (counted, counted & hit)
        )
        whole = hits.sum(), calls.sum()
        notable = _notable(kind, (hits, calls), whole)
        chances += list(np.where(notable, _fisher((hits, calls), whole), 1))
        tests += [(kind, n, int(hits[n]), int(calls[n]), whole) for n in range(len(found))]
    corrected = stats.false_discovery_control(chances + [1] * (tried - len(chances)))
    for (kind, cluster, own_hits, own_calls, whole), q in zip(tests, corrected, strict=False):
        if q <= max_q and q < 1:
            excess = Excess(
                kind=kind,
                hits=own_hits,
                calls=own_calls,
                interval=stats.binomtest(own_hits, own_calls).proportion_ci(method="wilson"),
                rate_elsewhere=(whole[0] - own_hits) / (whole[1] - own_calls),
                q=q,
            )
            found[cluster].append(excess)
    return found


def regroup(
    matrix: Array,
    clusters: Array,
    pieces: Array,
    traffic: Traffic,
    spike: float | None,
    max_q: float,
) -> tuple[Array, int]:
    """Makes one cluster of related `pieces` that together fail or are new, wherever they were.

    A failing topic may have fallen into several clusters, or shade into a sound one with no valley
    between them. Also returns how many tests were made, which any later one must allow for.
    """
    families = _families(matrix, pieces)
    outcomes = list(_outcomes(traffic, spike))
    tried = len(families) * len(outcomes)
    labels, free = clusters.copy(), np.ones(families.shape[1], bool)
    for kind, counted, hit in outcomes:
        calls, hits = (
            np.bincount(pieces[r], minlength=len(free)) for r in (counted, counted & hit)
        )
        while (open_families := families[~(families & ~free).any(axis=1)]).size:
            own = open_families @ hits, open_families @ calls
            whole = hits[free].sum(), calls[free].sum()
            p = np.where(_notable(kind, own, whole), _fisher(own, whole), 1)
            if p.min() * tried >= max_q:
                break
            chosen = open_families[p.argmin()]
            labels[chosen[pieces]] = labels.max() + 1
            free &= ~chosen
    return renumbered(labels), tried


def _families(matrix: Array, pieces: Array) -> Array:
    """Which pieces each family holds: every piece alone, and the branches of related ones."""
    families = list(np.eye(pieces.max() + 1, dtype=bool))
    if len(families) > 2:
        groups = membership(pieces)
        centres = np.hstack(
            [
                groups @ ((block - block.mean(axis=0)) / np.maximum(block.std(axis=0), 1e-12))
                for _, block in column_blocks(matrix)
            ]
        )
        distances = np.nan_to_num(spatial.distance.pdist(centres, "cosine"), nan=1)
        for first, second, distance, _ in hierarchy.linkage(distances, "average"):
            if distance <= 1 - _RELATED:
                families.append(families[int(first)] | families[int(second)])
    return np.array(families)


def _fisher(own: Counts, whole: Counts) -> Array:
    return np.minimum(stats.hypergeom.sf(own[0] - 1, max(whole[1], 1), whole[0], own[1]), 1)


def _notable(kind: ExcessKind, own: Counts, whole: Counts) -> Array:
    hits, calls = whole[0] - own[0], whole[1] - own[1]
    grown = own[0] * (calls - hits) >= _NEW_ODDS * hits * (own[1] - own[0])
    return np.asarray((own[1] > 0) & (calls > 0) & (grown | (kind != "new")))


def _outcomes(traffic: Traffic, spike: float | None) -> Iterator[tuple[ExcessKind, Array, Array]]:
    for signal in SIGNALS:
        counted, flagged = traffic.verdicts(signal)
        if flagged[counted].any():
            yield signal, counted, flagged
    if spike is not None:
        yield "new", traffic.at_random, traffic.started_at >= spike


def _fit(hits: Array | int, calls: Array | int) -> Array:
    """The log-likelihood of the hits at their own rate."""
    rate = hits / calls
    return np.asarray(-calls * (special.entr(rate) + special.entr(1 - rate)))
