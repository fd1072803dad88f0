"""A log's lines as arrays."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...model.arrays import Array, Ints
from ...model.errors import ProfileError
from ..progress import progress_bar
from ..source import Source
from ..text import line_blocks
from .grammar import MOST_DIGITS, NO_HEADER, Layout, Meaning, Row, header_of, meaning_of

TICK_RANGE = 2**32
UNFINISHED = TICK_RANGE - 1

_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
_NUMBER_FIELDS = Meaning._fields.index("tag")
# For a count of digits: the low halves of that many bytes at the end of a word.
_LAST_DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * (8 - count) << 8 * (8 - count) for count in range(9)], np.uint64)


@dataclass
class Lines:
    """One entry per line that is not blank."""

    number: Ints
    row: Ints  # a Row
    tag: Ints  # positions in `tags`
    index: Ints
    ticks: Ints  # unsigned
    voice: Ints
    tags: list[str]
    is_last_open: bool  # the last line has no line end, so it may be cut

    def where(self, *rows: Row) -> Ints:
        is_wanted = np.zeros(len(Row), bool)
        is_wanted[list(rows)] = True
        return np.flatnonzero(is_wanted[self.row])


def scan(source: Source) -> Lines:
    scanner = _Scanner()
    parts, block = [], b""
    with progress_bar(source.short_name, source.size) as progress:
        for block, offset in line_blocks(source):
            parts.append(scanner.read(block))
            progress.reach(offset)
    columns = zip(*parts or [scanner.read(b"")], strict=True)
    number, row, tag, index, ticks, voice, decimals, is_negative = map(np.concatenate, columns)
    lines = Lines(number, row, tag, index, ticks, voice, list(scanner.tags), not block.endswith(b"\n"))
    if decimals.any():
        _drop_decimals(lines, decimals, source.name)
    negative = np.flatnonzero(is_negative & (ticks > 0))
    ticks[negative] = TICK_RANGE - ticks[negative]
    row[negative[ticks[negative] < 0]] = Row.DAMAGED
    return lines


def _drop_decimals(lines: Lines, decimals: Ints, name: str) -> None:
    """Ticks are whole, so what follows a point or comma is a spreadsheet's zeros, or else its thousands."""
    ticks, three = lines.ticks, decimals == 3
    if three.any() and not (ticks[three] >= 10**6).any():
        others = ticks[~three & np.isin(lines.row, (Row.TOOK, Row.EVENT, Row.TAG_TOTAL, Row.TOTAL))]
        if not len(others) and not (ticks[three] % 1000).any() and ticks[three].any():
            first = np.flatnonzero(three & (ticks > 0))[0]
            raise ProfileError(
                f"{name}: the ticks on line {lines.number[first]} are ambiguous: they can mean "
                f"{ticks[first] // 1000} or {ticks[first]}. Save the column without decimals or thousands separators."
            )
        decimals = np.where(three, 0, decimals)
    lines.ticks[:], fraction = np.divmod(ticks, 10 ** decimals.astype(np.int64))
    lines.row[fraction > 0] = np.where(lines.row[fraction > 0] == Row.TOOK, Row.DAMAGED, Row.SUSPECT)


def _numbering() -> defaultdict[object, int]:
    return defaultdict(itertools.count().__next__)


class _Scanner:
    def __init__(self) -> None:
        self.tags: dict[str, int] = {"": 0}
        self._voices = _numbering()
        self._layout = NO_HEADER
        self._first_line = 1

    def read(self, block: bytes) -> tuple[Array, ...]:
        shaped = block.translate(_ZEROED).split(b"\n")
        numbering = _numbering()
        shape: Ints = np.fromiter(map(numbering.__getitem__, shaped), np.intp, len(shaped))
        shapes: list[bytes] = list(numbering)  # type: ignore[arg-type]
        digit_count = np.array([each.count(b"0") for each in shapes])[shape]
        first_digit = np.cumsum(digit_count) - digit_count
        code, meanings = self._meanings(shape, shapes)
        table = np.array([meaning[:_NUMBER_FIELDS] for meaning in meanings], np.int64).T.copy()
        row, ticks_end, ticks_digits, is_negative, decimals, tag_end, tag_digits, index_end, index_digits = table

        kept = np.flatnonzero((row != Row.BLANK)[code])
        code, first_digit = code[kept], first_digit[kept]
        digits = _Digits(block)
        columns = (
            (kept + self._first_line).astype(np.int32),
            row.astype(np.int8)[code],
            self._tag_codes(code, meanings, digits, first_digit + tag_end[code], tag_digits[code]),
            digits.numbers(first_digit + index_end[code], index_digits[code]).astype(np.int32),
            digits.numbers(first_digit + ticks_end[code], ticks_digits[code]),
            np.array([self._voices[meaning.voice] for meaning in meanings], np.int32)[code],
            decimals.astype(np.int8)[code],
            is_negative.astype(bool)[code],
        )
        self._first_line += len(shaped) - 1
        return columns

    def _meanings(self, shape: Ints, shapes: list[bytes]) -> tuple[Ints, list[Meaning]]:
        """The meanings in a block, and each line's position among them."""
        headers = [header_of(each) for each in shapes]
        layouts: list[Layout] = list(dict.fromkeys([self._layout, *filter(None, headers)]))
        if len(layouts) == 1:
            return shape, [meaning_of(each, self._layout) for each in shapes]
        places = {layout: place for place, layout in enumerate(layouts)}
        announced = np.array([places[header] if header else -1 for header in headers])[shape]
        changes = np.flatnonzero(announced >= 0)
        layout = np.repeat(np.r_[0, announced[changes]], np.diff(np.r_[0, changes, len(shape)]))
        self._layout = layouts[layout[-1]]
        code, pairs = pd.factorize(layout * len(shapes) + shape)
        return code, [meaning_of(shapes[pair % len(shapes)], layouts[pair // len(shapes)]) for pair in pairs.tolist()]

    def _tag_codes(self, code: Ints, meanings: list[Meaning], digits: _Digits, end: Ints, count: Ints) -> Ints:
        """A tag's shape lacks its digits: CONV_2D and CONV_3D are told apart by the number that those make."""
        places = _numbering()
        group = np.array([places[meaning.tag] for meaning in meanings])[code]
        for skipped in range(0, max(int(count.max(initial=0)), 1), 8):
            part = digits.numbers((end - skipped).clip(min=0), (count - skipped).clip(0, 8))
            group = pd.factorize(group * 10**8 + part)[0]
        sample = np.zeros(group.max(initial=-1) + 1, np.intp)
        sample[group] = np.arange(len(group))
        known = []
        for meaning, last in zip(code[sample].tolist(), end[sample].tolist(), strict=True):
            *pieces, tail = meanings[meaning].tag.split("0")
            own = digits.text(last - len(pieces), last)
            tag = "".join(piece + digit for piece, digit in zip(pieces, own, strict=True)) + tail
            known.append(self.tags.setdefault(tag, len(self.tags)))
        return np.asarray(np.array(known, np.int32)[group])


class _Digits:
    """All the digits of a block, with nothing between them."""

    def __init__(self, block: bytes) -> None:
        self._padded = bytes(MOST_DIGITS) + block.translate(None, _NOT_DIGITS)
        self._words: Array = np.ndarray((len(self._padded) - 7,), "<u8", self._padded, strides=(1,))

    def text(self, start: int, end: int) -> str:
        return self._padded[MOST_DIGITS + start : MOST_DIGITS + end].decode()

    def numbers(self, end: Ints, count: Ints) -> Ints:
        most = count.max(initial=0)
        if most == 0:
            return np.zeros(len(end), np.int64)
        if most <= 8:
            return self._eight(end, count)
        return self._eight(end - 8, (count - 8).clip(min=0)) * 10**8 + self._eight(end, count.clip(max=8))

    def _eight(self, end: Ints, count: Ints) -> Ints:
        """Up to eight digits are one word, in which neighbours are joined: into pairs, fours and the whole."""
        word = self._words[end + (MOST_DIGITS - 8)] & _LAST_DIGITS[count]
        for bits, mask in ((8, 0x00FF00FF00FF00FF), (16, 0x0000FFFF0000FFFF), (32, 0xFFFFFFFF)):
            word *= np.uint64(1 + (10 ** (bits // 8) << bits))
            word >>= np.uint64(bits)
            word &= np.uint64(mask)
        return np.asarray(word.view(np.int64))
