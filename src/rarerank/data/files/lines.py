"""Lines of CSV that go from the input to the output without being parsed."""

import numpy as np

from rarerank.runtime.jit import kernel


class Lines:
    def __init__(self, text: bytes | memoryview) -> None:
        self._bytes = np.frombuffer(text, np.uint8)
        self._bytes.flags.writeable = False  # so that one compiled kernel serves both kinds of text
        ends = np.flatnonzero(self._bytes == ord("\n"))
        self._ends = ends if not len(text) or text[-1] == ord("\n") else np.append(ends, len(text))

    def __len__(self) -> int:
        return len(self._ends)

    def joined(self, others: "Lines", separator: str) -> memoryview:
        r"""Each line, the separator and the same line of `others`.

        >>> bytes(Lines(b"a,1\r\nb,2").joined(Lines(b"x\ny\n"), ","))
        b'a,1,x\nb,2,y\n'
        """
        if len(self) != len(others):
            raise ValueError(f"Cannot join {len(self)} lines with {len(others)}.")
        out = np.empty(len(self._bytes) + len(others._bytes) + 2, np.uint8)
        size = _append_lines(self._bytes, self._ends, others._bytes, others._ends, ord(separator), out)
        return out[:size].data


@kernel
def _append_lines(
    left: np.ndarray, left_ends: np.ndarray, right: np.ndarray, right_ends: np.ndarray, separator: int, out: np.ndarray
) -> int:
    size = 0
    for line in range(len(left_ends)):
        size = _copy_line(left, left_ends, line, separator, out, size)
        size = _copy_line(right, right_ends, line, 10, out, size)
    return size


@kernel
def _copy_line(text: np.ndarray, ends: np.ndarray, line: int, mark: int, out: np.ndarray, size: int) -> int:
    """Write a line at `size`, with `mark` in place of its ending, and return the new size."""
    start, end = ends[line - 1] + 1 if line else 0, ends[line]
    if end > start and text[end - 1] == 13:  # a carriage return
        end -= 1
    source, target = text[start:end], out[size:]
    for index in range(end - start):
        target[index] = source[index]
    target[end - start] = mark
    return size + end - start + 1
