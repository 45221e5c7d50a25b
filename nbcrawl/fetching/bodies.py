"""Reading a body: decoded, bounded in size, and checked to be whole."""

import zlib
from collections.abc import Iterable, Iterator
from compression import zstd
from itertools import chain

import brotli

from ..values import Spool

ACCEPT_ENCODING = "gzip, deflate, br"
CHUNK = 1 << 20
SPOOL_ABOVE = 8 << 20


class TooLarge(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the body is larger than {limit:,} bytes")


class Incomplete(Exception):
    def __init__(self) -> None:
        super().__init__("the compressed body is cut short")


DECODING_ERRORS = (Incomplete, zlib.error, brotli.error, zstd.ZstdError)


def decoded(chunks: Iterable[bytes], codings: str) -> Iterable[bytes]:
    """Undo a Content-Encoding, in pieces of bounded size. Unknown codings are left alone."""
    for coding in reversed(codings.lower().replace(",", " ").split()[:4]):
        if coding in _DECODERS:
            chunks = _DECODERS[coding](iter(chunks))
    return chunks


def collect(
    chunks: Iterable[bytes], limit: int, *, truncate: bool = False, spool: bool = False
) -> bytes | Spool:
    """Join the chunks. With `spool`, a large body goes to disk instead."""
    parts: list[bytes] = []
    size = 0
    rest = iter(chunks)
    for chunk in rest:
        parts.append(chunk)
        size += len(chunk)
        if size > limit:
            if truncate:
                return b"".join(parts)[:limit]
            raise TooLarge(limit)
        if spool and size > SPOOL_ABOVE:
            return _spooled(chain(parts, rest), limit)
    return b"".join(parts)


def _spooled(chunks: Iterable[bytes], limit: int) -> Spool:
    spool = Spool()
    with spool.path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            if file.tell() > limit:
                raise TooLarge(limit)
    return spool


def _inflate(chunks: Iterator[bytes]) -> Iterator[bytes]:
    data = next(chunks, b"")
    while data:
        # "deflate" is sent both with zlib's header and without.
        has_header = data[0] == 0x1F or (data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0)
        inflater = zlib.decompressobj(32 + zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
        while not inflater.eof:
            piece = inflater.decompress(data, CHUNK)
            yield piece
            data = inflater.unconsumed_tail
            if not (data or inflater.eof or len(piece) == CHUNK or (data := next(chunks, b""))):
                raise Incomplete
        data = inflater.unused_data or next(chunks, b"")
        if not data.startswith(b"\x1f"):  # Anything but another member is ignored, as in browsers.
            next(chunks, b"")
            return


def _unbrotli(chunks: Iterator[bytes]) -> Iterator[bytes]:
    decoder, began = brotli.Decompressor(), False
    for chunk in chunks:
        began = True
        yield decoder.process(chunk, output_buffer_limit=CHUNK)
        while not decoder.is_finished() and (
            piece := decoder.process(b"", output_buffer_limit=CHUNK)
        ):
            yield piece
    if began and not decoder.is_finished():
        raise Incomplete


def _unzstd(chunks: Iterator[bytes]) -> Iterator[bytes]:
    data = next(chunks, b"")
    while data:
        decoder = zstd.ZstdDecompressor()
        while not decoder.eof:
            yield decoder.decompress(data, CHUNK)
            data = b""
            if decoder.needs_input and not (data := next(chunks, b"")):
                raise Incomplete
        data = decoder.unused_data or next(chunks, b"")


_DECODERS = {
    "gzip": _inflate, "x-gzip": _inflate, "deflate": _inflate, "br": _unbrotli, "zstd": _unzstd,
}  # fmt: skip
