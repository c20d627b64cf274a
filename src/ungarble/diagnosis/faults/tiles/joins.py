"""What it costs to put two pieces of a jigsaw side by side.

A piece is a tile in a pose: piece `p` is tile `p % tiles` in pose `poses[p // tiles]`. Costs are in
nats. They are computed when they are needed, so memory grows only with the number of pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ungarble._core import Array
from ungarble._kernels import load_kernels
from ungarble._threads import map_large
from ungarble.diagnosis.faults.tiles.edges import Grid, cut_edges, describe_edges
from ungarble.diagnosis.faults.tiles.poses import ALL, recolour, tabulate_products, trace_sides
from ungarble.transforms import TURNS

_kernels = load_kernels("ungarble.diagnosis.faults.tiles._placement_kernels")

LONGEST, SHORTEST = 48, 8  # positions of an edge that are compared
MOST_POSITIONS = 3_000_000  # of all edges together; each takes 64 bytes
OFFERS = 12  # neighbours that are listed for each edge
EFFORT, SIFTED = 2e9, 8  # positions that are compared to list them; offers that a sieve passes
AT_ONCE = 1_000_000  # joins
BALANCINGS = 40
OUTSIDE = -3.0  # the log-odds that a cell beside a piece lies outside the picture
TOLERANCE = 3.0  # nats by which a mirror image may fit better than the true neighbour
ASKED, UNEXPLAINED, SIMPLER = 48, 0.3, 2.5
"""To choose the poses: edges; the share of them that no pose fits; the nats that any must gain."""


@dataclass(frozen=True)
class Joins:
    """The edges of all pieces. `edge_of[side, piece]` is a row of `edges`."""

    edges: Array
    terms: Array
    edge_of: Array
    poses: Array

    @classmethod
    def of(cls, pictures: Sequence[Array], grid: Grid, poses: Array, tiles: Array) -> "Joins":
        """Describe some tiles of pictures that share one order, as if their edges were one."""
        origins, reversals = (table[poses] for table in trace_sides())
        keys = np.stack(np.broadcast_arrays(poses[:, None] // len(TURNS), reversals, origins), -1)
        kinds, kind_of = np.unique(keys.reshape(-1, 3), axis=0, return_inverse=True)
        longest = max(
            np.diff(cuts).max() for cuts, n in zip(grid, grid.shape[::-1], strict=True) if n > 1
        )
        room = MOST_POSITIONS // (len(kinds) * len(tiles) * len(pictures))
        length = min(longest, LONGEST * (3 if 1 in grid.shape else 1), max(room, SHORTEST))
        edges = np.empty((len(kinds), len(tiles), len(pictures), length, 16), np.float32)
        for number, picture in enumerate(pictures):
            sides = [cut_edges(picture, grid, side).select(tiles) for side in range(4)]
            for own, (colouring, is_reversed, side) in zip(edges, kinds.tolist(), strict=True):
                lines = recolour(sides[side].lines, colouring)[:, :, :: -1 if is_reversed else 1]
                own[:, number], terms = describe_edges(sides[side]._replace(lines=lines), length)
        firsts = kind_of.reshape(-1, 4).T[..., None] * len(tiles)
        edge_of = np.ascontiguousarray((firsts + np.arange(len(tiles))).reshape(4, -1), np.int32)
        return cls(edges.reshape(-1, len(pictures) * length, 16), terms, edge_of, poses)

    @property
    def tiles(self) -> int:
        return self.edge_of.shape[1] // len(self.poses)

    def measure(self, side: int, ours: Array, theirs: Array) -> Array:
        """Return the cost of each of `theirs` on that side of `ours`: (n,) by (n, k) or (k,)."""
        others = self.edge_of[side ^ 2, theirs]
        others = np.broadcast_to(others, (len(ours), others.shape[-1]))
        return _kernels.measure_joins(self.edges, self.terms, self.edge_of[side, ours], others)

    def measure_board(self, board: Array) -> list[Array]:
        """Return the costs of a board's joins: those downwards, and those to the right."""
        pairs = (board[:-1], board[1:]), (board[:, :-1], board[:, 1:])
        return [
            self.measure(side, ours.ravel(), theirs.reshape(-1, 1)).reshape(ours.shape)
            for side, (ours, theirs) in enumerate(pairs)
        ]

    def repose(self, pieces: Array, pose: int) -> Array:
        """Return the pieces that these become if each is given a further pose of the group."""
        places = np.zeros(len(ALL), np.int32)
        places[self.poses] = np.arange(len(self.poses))
        moved = places[tabulate_products()[pose, self.poses]]
        return moved[pieces // self.tiles] * self.tiles + pieces % self.tiles

    def list_offers(self, side: int) -> tuple[Array, Array]:
        """Return the cheapest pieces on one side of each tile as it is stored, and their costs.

        In a large jigsaw, a few positions of each edge serve as a sieve.
        """
        pieces = np.arange(self.edge_of.shape[1], dtype=np.int32)
        step = int(4 * self.tiles * len(pieces) * self.edges.shape[1] // EFFORT) + 1
        step = min(step, max(self.edges.shape[1] // 4, 1))
        thinned = np.ascontiguousarray(self.edges[:, step // 2 :: step])
        sieve = Joins(thinned, self.terms, self.edge_of, self.poses)

        def select(joins: Joins, ours: Array, theirs: Array, count: int) -> tuple[Array, Array]:
            costs = joins.measure(side, ours, theirs)
            costs[theirs % self.tiles == ours[:, None]] = 1e6
            best = np.argpartition(costs, min(count, costs.shape[1]) - 1, axis=1)[:, :count]
            chosen = np.take_along_axis(np.broadcast_to(theirs, costs.shape), best, 1)
            return chosen, np.take_along_axis(costs, best, 1)

        def list_some(ours: Array) -> tuple[Array, Array]:
            # Equal edges would all be offered the same few pieces, were these in the same order.
            theirs = np.random.default_rng(ours[0]).permutation(pieces)
            theirs = select(sieve, ours, theirs, SIFTED * OFFERS)[0] if step > 1 else theirs
            return select(self, ours, theirs, OFFERS)

        parts = np.array_split(
            pieces[: self.tiles], -(-self.tiles // np.clip(AT_ONCE // len(pieces), 1, 64))
        )
        offers, costs = zip(
            *map_large(list_some, parts, min(self.tiles * len(pieces), AT_ONCE)), strict=True
        )
        return np.concatenate(offers), np.concatenate(costs)


class Jigsaw:
    """Joins with probabilities, for a frame of rows and columns.

    Each edge has one neighbour unless it lies on the frame. Sinkhorn's scaling finds the bias of
    each edge under which the chances of its offers agree with that.
    """

    def __init__(self, joins: Joins, shape: tuple[int, int]) -> None:
        self.joins, self.shape = joins, shape
        offers, costs = map(np.array, zip(*map(joins.list_offers, range(4)), strict=True))
        origins, poses = trace_sides()[0][joins.poses], joins.poses.tolist()
        sides = origins[offers // joins.tiles, np.arange(4)[:, None, None] ^ 2]
        biases = _balance(sides * joins.tiles + offers % joins.tiles, costs, 2 * sum(shape))
        self.biases = np.concatenate([biases[own] for own in origins], axis=1).astype(np.float32)
        posed = [joins.repose(offers[own], pose) for own, pose in zip(origins, poses, strict=True)]
        self.offers = np.concatenate(posed, axis=1).astype(np.int32)

    def weigh(self, board: Array) -> tuple[list[Array], float]:
        """Return the log probabilities of a board's joins, down and across, and its total cost."""
        down, across = self.joins.measure_board(board)
        weights = [
            self.biases[0, board[:-1]] + self.biases[2, board[1:]] - down,
            self.biases[1, board[:, :-1]] + self.biases[3, board[:, 1:]] - across,
        ]
        return weights, float(down.sum(dtype=float) + across.sum(dtype=float))

    def complete(self, kept: Array, is_pinned: bool) -> Array:
        """Fill the empty cells of a board, the surest first. Unless pinned, its frame may move."""
        return self._grower.complete(kept, is_pinned)

    @cached_property
    def _grower(self) -> Any:
        own = self.joins
        return _kernels.Grower(
            own.edges, own.terms, own.edge_of, self.offers, self.biases, own.tiles, OUTSIDE
        )


def _balance(partners: Array, costs: Array, borders: int) -> Array:
    """Return the (sides, tiles) biases, from each edge's offers as flat indices into those."""
    biases = costs.min(axis=2).astype(float) / 2
    slack = -float(np.median(biases)) - 3
    for _ in range(BALANCINGS):
        terms = biases.ravel()[partners] - costs
        most = terms.max(axis=2)
        inside = most + np.log(np.exp(terms - most[..., None]).sum(axis=2))
        totals = np.logaddexp(inside, slack)
        slack += np.clip(np.log(borders / (np.exp(slack - totals).sum() + 1e-9)), -2, 2)
        biases = (biases - totals) / 2
    return biases


def choose_poses(picture: Array, grid: Grid, tiles: Array, groups: Sequence[Array]) -> Array:
    """Return the group of poses under which some edges are likeliest to find their neighbours."""
    asked = tiles[np.linspace(0, len(tiles) - 1, min(ASKED, len(tiles))).astype(int)]
    poses = max(groups, key=len)
    ours, theirs = (
        Joins.of([picture], grid, poses, asked),
        Joins.of([picture], grid, ALL[:1], tiles),
    )
    length = min(ours.edges.shape[1], theirs.edges.shape[1])
    edges = np.concatenate([ours.edges[:, :length], theirs.edges[:, :length]])
    evidence = np.zeros((len(ALL), len(asked)))
    for number, pose in enumerate(poses.tolist()):
        # Whatever its pose, each tile is asked about the same edge: its bottom, or else its right.
        sides = np.argsort(trace_sides()[0][pose])[np.arange(len(asked)) % 2]
        own = ours.edge_of[sides, number * len(asked) + np.arange(len(asked))]
        costs = _kernels.measure_joins(
            edges, ours.terms, own, theirs.edge_of[sides ^ 2] + len(ours.edges)
        )
        costs[asked[:, None] == tiles] = 1e6
        evidence[pose] = np.log(
            np.exp(costs.min(axis=1, keepdims=True) - costs).sum(axis=1)
        ) - costs.min(axis=1)
    shares = np.exp((evidence - evidence[poses].max(axis=0) + TOLERANCE).clip(max=0))
    floor = UNEXPLAINED * shares[poses].mean(axis=0)
    merits = [
        np.log(shares[each].mean(axis=0) + floor).sum() - SIMPLER * np.log2(len(each))
        for each in groups
    ]
    return groups[int(np.argmax(merits))]
