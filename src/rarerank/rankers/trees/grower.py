"""Grow one oblivious tree from histograms.

A row's gradient and curvature are rounded into the two halves of one 64-bit integer. One addition then updates
both sums, and a sibling's histogram follows from an exact subtraction.
"""

import numpy as np

from rarerank.rankers.trees.monotone import make_monotone
from rarerank.runtime.jit import kernel, summing_kernel

_RANGE = 2.0**30  # what the absolute values in each half may add up to
_LOW_HALF = 0xFFFFFFFF
_MAX_STEP = 4.0  # where curvature vanishes, Newton's step is not to be trusted
_SMOOTHED_PENALTY = 0.25  # the share of the penalty that still pulls to zero, where the parent does most of that job
_EMPTY_LEAF = 0.1  # its weight under a constraint, so that it gives way to the leaves that hold rows


class Grower:
    """Scratch space for growing trees on binned columns, `n_chosen` of them at a time."""

    def __init__(self, n_bins: np.ndarray, depth: int, n_chosen: int, directions: np.ndarray | None = None) -> None:
        """With a direction of 1 or -1, a tree's value never falls, or never rises, with that column."""
        self._n_bins, self._is_constrained = n_bins.astype(np.int32), directions is not None and directions.any()
        self._directions = np.zeros(len(n_bins), np.float32) if directions is None else directions.astype(np.float32)
        cells = int(np.sort(n_bins)[-n_chosen:].sum())
        self._histograms = np.empty((1 << (depth - 1), cells), dtype=np.int64)
        self._by_cell = np.empty((2, cells), dtype=np.float32)  # each cell's gain, and its column's direction
        self._sums = np.zeros((3, 2 << depth))
        self._offsets = np.empty(n_chosen + 1, dtype=np.uint32)
        self._nodes = np.empty((3, (1 << depth) + 1), dtype=np.int64)

    def use_rows(self, binned: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> None:
        """Grow on these rows of `binned`, [columns, rows], until the next call."""
        self._sample = np.empty((len(rows), len(binned)), dtype=np.uint8)
        _gather(binned, rows, self._sample)
        self._weights = weights
        self._packed = np.empty(len(rows), dtype=np.int64)
        self._orders = np.empty((2, len(rows)), dtype=np.uint32)

    def merits(self, gradient: np.ndarray, curvature: np.ndarray, penalty: float) -> np.ndarray:
        """The gain of each column's best first split."""
        offsets = np.append(0, np.cumsum(self._n_bins)).astype(np.uint32)
        rows, columns = np.arange(len(gradient), dtype=np.uint32), np.arange(len(self._n_bins), dtype=np.uint32)
        cells, gains = np.empty(offsets[-1], np.int64), np.zeros(offsets[-1], np.float32)
        penalty /= _pack(gradient, curvature, self._packed)
        total = _fill_histogram(self._sample, rows, columns, offsets, self._packed, cells)
        _add_gains(cells, total, penalty, np.repeat(self._directions, self._n_bins), gains)
        return np.maximum.reduceat(gains, offsets[:-1])

    def grow(
        self,
        gradient: np.ndarray,
        curvature: np.ndarray,
        chosen: np.ndarray,
        favour: np.ndarray,
        penalty: float,
        rate: float,
        tree: tuple[np.ndarray, ...],
        scores: np.ndarray,
        by_weight: bool = False,
        spots: np.ndarray | None = None,
        smoothing: float = 0.0,
    ) -> None:
        """Fill `tree` (columns, cuts, leaves, cover) and add it to `scores`.

        The splits come from the `chosen` columns; `favour` multiplies their gains. With `by_weight` they are judged
        as if every row had the same curvature for its weight, which favours small pockets of rare rows.
        With `spots`, [depth, chosen] in [0, 1), a column offers each level just the cut at that share of its cuts.
        `smoothing` pulls each node to its parent, so that a small leaf keeps what the first splits have found.
        """
        judged = self._weights * (curvature.sum() / self._weights.sum()) if by_weight else curvature
        curvature_unit = _pack(gradient, judged, self._packed)
        _grow(
            self._sample,
            self._n_bins,
            self._directions,
            chosen,
            favour,
            np.empty((0, 0)) if spots is None else spots,
            self._packed,
            penalty / curvature_unit,
            self._orders,
            self._histograms,
            self._by_cell,
            self._offsets,
            self._nodes,
            *tree[:2],
        )
        order = self._orders[len(tree[0]) % 2]
        starts, leaves = self._nodes[0], tree[2]
        penalties = penalty * (_SMOOTHED_PENALTY if smoothing else 1.0), smoothing
        _fill_leaves(order, starts, gradient, curvature, self._weights, penalties, rate, *tree[2:], self._sums)
        if self._is_constrained:
            make_monotone(leaves, self._sums[1, len(leaves) :] + _EMPTY_LEAF, self._directions[tree[0]])
        _add_leaves(order, starts, leaves, scores)


@kernel
def _gather(binned: np.ndarray, rows: np.ndarray, sample: np.ndarray) -> None:
    for first in range(0, len(rows), 256):
        for column in range(len(binned)):
            for at in range(first, min(first + 256, len(rows))):
                sample[np.uint64(at), column] = binned[column, np.uint64(rows[np.uint64(at)])]


@summing_kernel
def _pack(gradient: np.ndarray, curvature: np.ndarray, packed: np.ndarray) -> float:
    gradient_sum, curvature_sum = 1e-12, 1e-12
    for row in range(len(packed)):
        gradient_sum += abs(gradient[row])
        curvature_sum += curvature[row]
    gradient_scale, curvature_scale = _RANGE / gradient_sum, _RANGE / curvature_sum
    for row in range(len(packed)):
        high, low = np.int32(gradient[row] * gradient_scale), np.int32(curvature[row] * curvature_scale)
        packed[row] = (np.int64(high) << 32) + (np.int64(low) if low > 0 else 0)
    return 1 / curvature_scale


@kernel
def _fill_histogram(
    sample: np.ndarray, rows: np.ndarray, chosen: np.ndarray, offsets: np.ndarray, packed: np.ndarray, cells: np.ndarray
) -> int:
    """Leave in each cell the sum up to its bin, or zero in a column's last cell. Return the rows' total."""
    for cell in range(len(cells)):
        cells[cell] = 0
    total, whole = 0, len(rows) - len(rows) % 4
    for at in range(0, whole, 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        from_a, from_b, from_c, from_d = packed[a], packed[b], packed[c], packed[d]
        total += from_a + from_b + from_c + from_d
        for place in range(len(chosen)):
            column, offset = chosen[place], offsets[place]
            cells[offset + sample[a, column]] += from_a
            cells[offset + sample[b, column]] += from_b
            cells[offset + sample[c, column]] += from_c
            cells[offset + sample[d, column]] += from_d
    for at in range(whole, len(rows)):
        row = rows[at]
        total += packed[row]
        for place in range(len(chosen)):
            cells[offsets[place] + sample[row, chosen[place]]] += packed[row]
    for place in range(len(chosen)):
        cells[offsets[place + 1] - 1] -= total
    running = 0
    for cell in range(len(cells)):
        running += cells[cell]
        cells[cell] = running
    return total


@kernel
def _add_gains(cells: np.ndarray, total: int, penalty: float, signs: np.ndarray, gains: np.ndarray) -> None:
    """A split that runs against its column's direction gains nothing."""
    gradient, curvature = np.float32(total >> 32), np.float32(total & _LOW_HALF)
    damping = np.float32(penalty + 256)  # more than the rounding of a 32-bit float, so never a division by zero
    unsplit = gradient * gradient / (curvature + damping)
    for cell in range(len(cells)):
        left, left_curvature = np.float32(np.int32(cells[cell] >> 32)), np.float32(np.int32(cells[cell]))
        right, right_curvature = gradient - left, curvature - left_curvature
        left_fall, right_fall = left / (left_curvature + damping), right / (right_curvature + damping)
        is_allowed = signs[cell] * (left_fall - right_fall) >= 0
        gains[cell] += (left * left_fall + right * right_fall - unsplit) * np.float32(is_allowed)


@kernel
def _grow(
    sample: np.ndarray,
    n_bins: np.ndarray,
    directions: np.ndarray,
    chosen: np.ndarray,
    favour: np.ndarray,
    spots: np.ndarray,
    packed: np.ndarray,
    penalty: float,
    orders: np.ndarray,
    histograms: np.ndarray,
    by_cell: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """Node k owns order[starts[k]:starts[k + 1]] and the histogram in slots[k]. Its children are 2k and 2k + 1."""
    starts, slots, totals = nodes[0], nodes[1], nodes[2]
    order, spare, gains, signs = orders[0], orders[1], by_cell[0], by_cell[1]
    offsets[0] = 0
    for place in range(len(chosen)):
        offsets[place + 1] = offsets[place] + n_bins[chosen[place]]
        for cell in range(offsets[place], offsets[place + 1]):
            signs[cell] = directions[chosen[place]]
    n_cells = offsets[len(chosen)]
    for row in range(len(order)):
        order[row] = row
    starts[0], starts[1], slots[0] = 0, len(order), 0
    totals[0] = _fill_histogram(sample, order, chosen, offsets, packed, histograms[0, :n_cells])

    for level in range(len(columns)):
        n_nodes = 1 << level
        for cell in range(n_cells):
            gains[cell] = 0
        for node in range(n_nodes):
            if starts[node + 1] - starts[node] > 1:
                _add_gains(histograms[slots[node], :n_cells], totals[node], penalty, signs, gains)
        best_gain, column, cut, best_cell = 0.0, chosen[0], 255, -1  # no bin is above 255: no split
        for place in range(len(chosen)):
            own, skipped = gains[offsets[place] : offsets[place + 1] - 1], 0
            if len(spots):
                skipped = int(spots[level, place] * len(own))
                own = own[skipped : skipped + 1]
            most = np.float32(0)
            for at in range(len(own)):
                most = max(most, own[at])
            if most * favour[place] > best_gain:
                first = 0
                while own[first] != most:
                    first += 1
                last = first
                while last + 1 < len(own) and own[last + 1] == most:
                    last += 1
                cut = skipped + (first + last) // 2  # across empty bins, keep a margin on both sides
                best_gain, column, best_cell = most * favour[place], chosen[place], offsets[place] + cut
        columns[level], cuts[level] = column, cut

        start = len(order)
        for node in range(n_nodes - 1, -1, -1):  # downwards, so that children overwrite only finished nodes
            start, stop, slot, total = starts[node], start, slots[node], totals[node]
            rows, moved = order[start:stop], spare[start:stop]
            low, high = np.uint64(0), np.uint64(len(rows) - 1)
            for at in range(len(rows)):
                row = rows[at]
                goes_right = np.uint64(sample[row, column] > cut)
                moved[low] = moved[high] = row
                low += np.uint64(1) - goes_right
                high -= goes_right
            middle = start + np.int64(low)
            starts[2 * node], starts[2 * node + 1], starts[2 * node + 2] = start, middle, stop
            left = total if middle == stop else 0 if middle == start else histograms[slot, best_cell]
            totals[2 * node], totals[2 * node + 1] = left, total - left
            if level + 1 < len(columns):
                smaller = np.int64(stop - middle < middle - start)
                slots[2 * node + smaller], slots[2 * node + 1 - smaller] = n_nodes + node, slot
                if start < middle < stop:
                    few = spare[middle:stop] if smaller else spare[start:middle]
                    child, parent = histograms[n_nodes + node, :n_cells], histograms[slot, :n_cells]
                    _fill_histogram(sample, few, chosen, offsets, packed, child)
                    for cell in range(len(child)):
                        parent[cell] -= child[cell]
        order, spare = spare, order


@kernel
def _fill_leaves(
    order: np.ndarray,
    starts: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    weights: np.ndarray,
    penalties: tuple[float, float],
    rate: float,
    leaves: np.ndarray,
    cover: np.ndarray,
    sums: np.ndarray,
) -> None:
    """A node's step is pulled to zero by the first penalty, and to its parent's step by the second.

    `sums` holds the pulls, curvatures and steps of a heap of nodes: the root is 1, and the leaves come last.
    """
    pulls, bends, steps, n_leaves = sums[0], sums[1], sums[2], len(leaves)
    for leaf in range(n_leaves):
        pull, bend, weight = 0.0, 0.0, 0.0
        for at in range(starts[leaf], starts[leaf + 1]):
            row = order[at]
            pull, bend, weight = pull - gradient[row], bend + curvature[row], weight + weights[row]
        pulls[n_leaves + leaf], bends[n_leaves + leaf], cover[leaf] = pull, bend, weight
    for node in range(n_leaves - 1, 1, -1):
        pulls[node], bends[node] = pulls[2 * node] + pulls[2 * node + 1], bends[2 * node] + bends[2 * node + 1]
    to_zero, to_parent = penalties
    for node in range(2, 2 * n_leaves):
        steps[node] = (pulls[node] + to_parent * steps[node // 2]) / (bends[node] + to_zero + to_parent + 1e-12)
    for leaf in range(n_leaves):
        leaves[leaf] = rate * min(max(steps[n_leaves + leaf], -_MAX_STEP), _MAX_STEP)


@kernel
def _add_leaves(order: np.ndarray, starts: np.ndarray, leaves: np.ndarray, scores: np.ndarray) -> None:
    for leaf in range(len(leaves)):
        for at in range(starts[leaf], starts[leaf + 1]):
            scores[order[at]] += leaves[leaf]
