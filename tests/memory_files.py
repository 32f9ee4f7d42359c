"""Takes a memory trace apart into its sections and puts it together, as docs/formats.md says."""

import io

import pyarrow as pa

HEAD = b"FTMEMORY\2"
MODULE, WINDOW, INTERVALS, SAMPLES, END = range(5)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def _read_varint(file):
    (byte,) = file.read(1)
    return byte if byte < 128 else byte - 128 + (_read_varint(file) << 7)


def unpacked(data):
    """Each section starts with its kind."""
    file, sections = io.BytesIO(data[len(HEAD) :]), []
    while file.read(1):
        frame = pa.BufferReader(file.read(_read_varint(file)))
        sections.append(pa.CompressedInputStream(frame, "zstd").read())
    return sections


def packed(sections):
    frames = [pa.compress(bytes(section), "zstd", asbytes=True) for section in sections]
    return HEAD + b"".join(
        section[:1] + varint(len(frame)) + frame
        for section, frame in zip(sections, frames, strict=True)
    )
