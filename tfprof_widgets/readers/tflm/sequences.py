"""Where a sequence of tags starts over. Sequences are strings, a character a tag, so that searching them is quick."""

from __future__ import annotations

import sys
from collections import Counter
from itertools import islice

import numpy as np

from ...model.arrays import Floats, Ints, Mask

_SAMPLE = 1 << 14  # four times the most events that a profiler holds
_MOST_TRIES = 600
_STRAY_SHARE = 0.005
_SIMILAR = 0.2  # the mean difference of two invocations' ticks, as a logarithm


def as_text(tags: Ints) -> str:
    return np.minimum(tags, sys.maxunicode).astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def occurrences(text: str, cycle: str) -> Ints:
    pieces = text.split(cycle)
    lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))[:-1]
    return np.asarray(np.cumsum(lengths + len(cycle)) - len(cycle))


def find_cycle(text: str, ticks: Ints, after_gap: Mask) -> str | None:
    """The tags of one invocation, or None if nothing repeats. `after_gap` marks rows that follow other output."""
    is_whole = len(text) <= _SAMPLE
    text, after_gap, sizes = text[:_SAMPLE], after_gap[:_SAMPLE], np.log1p(ticks[:_SAMPLE])
    counts = Counter(text)
    for cycle in _candidates(text):
        strays = len(text) - sum(counts[tag] for tag in set(cycle))
        found = occurrences(text, cycle)
        if strays > _STRAY_SHARE * len(text) and not after_gap[1:].any():
            continue
        cycle, gaps = _rotated(text, cycle, found, after_gap, is_whole)
        if strays > _STRAY_SHARE * len(text) and (len(found) < 2 or 4 * gaps < 3 * len(found)):
            continue
        if len(found) > 1 or _starts_again(text, cycle, sizes, gaps):
            return _extended(text, cycle, sizes, after_gap)
    return None


def _candidates(text: str) -> list[str]:
    """Stretches that end where their first tag returns, those that spell out most of the text first."""
    found: dict[str, int] = {}
    for start in dict.fromkeys((0, len(text) // 8, len(text) // 3, len(text) // 2)):
        opening = text[start : start + (1 if len(text) < _MOST_TRIES else 4)]
        ends = (end for end in range(start + 1, min(len(text), start + _SAMPLE // 3)) if text.startswith(opening, end))
        for end in islice(ends, _MOST_TRIES):
            cycle = text[start:end]
            if cycle not in found and (cycle + cycle).find(cycle, 1) == len(cycle):
                found[cycle] = (text.count(cycle) - 1) * len(cycle)
    return sorted(found, key=found.__getitem__, reverse=True)[:_MOST_TRIES]


def _rotated(text: str, cycle: str, found: Ints, after_gap: Mask, is_whole: bool) -> tuple[str, int]:
    """A log may start in mid-invocation. Other output mostly comes between two, so it votes on where they start."""
    places = np.flatnonzero(after_gap[1:]) + 1
    nearest = found[(np.searchsorted(found, places, side="right") - 1).clip(min=0)]
    gaps = np.bincount((places - nearest) % len(cycle), minlength=len(cycle))
    votes = gaps.astype(np.float64)
    opening = int(-found[0] % len(cycle))
    votes[opening if cycle[opening] == text[0] else max(cycle.find(text[0]), 0)] += 1.2 if after_gap[0] else 0.9
    if is_whole:
        votes[(len(text) - found[-1]) % len(cycle)] += 0.5
    phase = int(votes.argmax())
    return cycle[phase:] + cycle[:phase], int(gaps[phase])


def _starts_again(text: str, cycle: str, sizes: Floats, gaps: int) -> bool:
    """Whether what is beside the only whole `cycle` is a cut or damaged invocation, and not more layers."""
    before, found, after = text.partition(cycle)
    if not found:
        return gaps > 0 and text in 3 * cycle
    if not all(_is_part_of(part, cycle) for part in (before, after)) or max(len(before), len(after)) < 2:
        return False
    if gaps or 4 * max(len(before), len(after)) >= 3 * len(cycle) > 9:
        return True
    lagged = np.abs(sizes[len(cycle) :] - sizes[: -len(cycle)])
    return text in 3 * cycle and bool(sizes.any() and lagged.max() < _SIMILAR)


def _is_part_of(part: str, cycle: str) -> bool:
    rest = iter(cycle)
    return all(tag in rest for tag in part)


def _extended(text: str, cycle: str, sizes: Floats, after_gap: Mask) -> str | None:
    """A model can be one block several times over, such as three dense layers. Then the ticks or the gaps tell."""

    def difference(times: int) -> float:
        lag = times * len(cycle)
        return float(np.abs(sizes[lag:] - sizes[:-lag]).mean())

    if len(cycle) == 1 and after_gap[1:].any():
        blocks = Counter[int](np.diff(np.flatnonzero(after_gap[1:]) + 1, prepend=0, append=len(text)).tolist())
        size: int = max(blocks, key=lambda size: (blocks[size], size))
        if blocks[size] > 1 and (size == 1 or difference(size) <= difference(1)):
            return cycle * size
    if text not in cycle * (len(text) // len(cycle) + 2) or difference(1) < _SIMILAR:
        return cycle
    longest = min(len(text) // (2 * len(cycle)), 64)
    times = next((times for times in range(2, longest + 1) if difference(times) < difference(1) / 4), None)
    if times and difference(times) < _SIMILAR:
        return cycle * times
    is_one_small_model = len(cycle) == 1 or (len(cycle) == 2 and len(text) in (5, 7))
    return None if is_one_small_model and not after_gap[1:].any() else cycle


def align(text: str, cycle: str, after_gap: Mask) -> tuple[Mask, Ints]:
    """Which rows start an invocation, and each row's position in `cycle`."""
    is_first = np.zeros(len(text), bool)
    is_first[0] = True
    if len(set(cycle)) == 1 < len(cycle):  # it fits anywhere, so only the gaps can put it in step
        is_first |= after_gap
        starts = np.flatnonzero(is_first)
        position = (np.arange(len(text)) - np.repeat(starts, np.diff(starts, append=len(text)))) % len(cycle)
        return position == 0, position
    found = occurrences(text, cycle)
    is_first[found] = True
    starts = np.flatnonzero(is_first)
    position = np.arange(len(text)) - np.repeat(starts, np.diff(starts, append=len(text)))
    rest_starts, rest_ends = np.append(0, found + len(cycle)), np.append(found, len(text))
    for rest in np.flatnonzero(rest_ends > rest_starts).tolist():
        start, end = int(rest_starts[rest]), int(rest_ends[rest])
        if start == 0 and cycle.endswith(text[:end]):
            position[:end] += len(cycle) - end
            continue
        place = len(cycle) if start else 0
        for row in range(start, end):
            further = cycle.find(text[row], place)
            again = cycle.find(text[row])
            if further < 0 and (again >= 0 or (after_gap[row] and place >= len(cycle))):
                is_first[row], further = True, again
            position[row] = further
            place = further + 1 if further >= 0 else place
    return is_first, position
