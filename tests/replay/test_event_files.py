"""The import's own decoder of OTF2 event files, on files that are encoded here byte by byte.
libotf2, through `read_events`, must find the same in them."""

import otf2
import pytest

from foretrace import ForetraceError, open_trace, read_events
from foretrace.replay import as_recorded
from tests.synthetic import On, recv, send

CHUNK = 2**20
ENTER, LEAVE, SEND, OMP_FORK, UNKNOWN = 12, 13, 14, 24, 200
REGIONS, COMMUNICATORS = 3, 6
START = 10**15


class Encoder:
    def __init__(self, order):
        self.order = order

    def whole(self, value):
        return value.to_bytes(8, self.order)

    def number(self, value):
        size = -(-(value % 2**64).bit_length() // 8)
        return bytes([size]) + (value % 2**64).to_bytes(size, self.order)

    def record(self, mark, body):
        length = bytes([len(body)]) if len(body) < 255 else b"\xff" + self.whole(len(body))
        return bytes([mark]) + length + body

    def bare(self, mark, value):
        return bytes([mark]) + self.number(value)

    def at(self, time):
        return b"\x05" + self.whole(START + time)

    def header(self, first, last):
        order = b"\x42" if self.order == "little" else b"\x23"
        return b"\x03" + order + self.whole(first) + self.whole(last)

    def attributes(self):
        """One of each width, and none that Foretrace knows."""
        values = {1: b"\x07", 2: b"ab", 6: b"cd", 9: b"efgh", 10: b"ijklmnop"}
        values |= {kind: self.number(77_000) for kind in (3, 4, 7, 8)} | {11: b"\xff"}
        listed = (self.number(kind) + bytes([kind]) + value for kind, value in values.items())
        return self.record(6, self.number(len(values)) + b"".join(listed))

    def mapping(self, kind, table):
        is_dense = isinstance(table, list)
        numbers = table if is_dense else [each for pair in table.items() for each in pair]
        body = bytes([kind]) + self.number(len(table)) + bytes([not is_dense])
        return self.record(5, body + b"".join(map(self.number, numbers)))

    def offset(self, time, offset):
        return self.record(6, self.whole(START + time) + self.number(offset) + bytes(8))


def _trace(write, order, offsets, last_event=10):
    """Rank 0 calls MPI_Send from 1000 to 3000 ns and MPI_Finalize at 9000 ns, by its own clock."""
    reverse = On((1, 0))
    folder = write([send(0, 8, on=reverse)], [20_000, recv(1, 5, on=reverse)])
    with otf2.reader.open(str(folder / "traces.otf2")) as archive:
        regions = {each.name: each._ref for each in archive.definitions.regions}
        (communicator,) = (c._ref for c in archive.definitions.comms if c.name == str(reverse))
    code = Encoder(order)
    names = ["MPI_Finalize", "MPI_Send", "MPI_Init"]
    local = [
        code.mapping(REGIONS, [regions[name] for name in names]),
        code.mapping(COMMUNICATORS, {700: communicator}),
        code.record(UNKNOWN, b"later"),
        *(code.offset(*each) for each in offsets),
    ]
    message = b"".join(map(code.number, (0, 700, 5, 2**33))) + b"a field of a later version"
    first = [code.header(1, 5), code.at(0), code.bare(ENTER, 2), code.bare(LEAVE, 2)]
    first += [code.at(1000), code.bare(OMP_FORK, 300), code.attributes(), code.bare(ENTER, 1)]
    first += [code.record(SEND, message)]
    second = [code.header(6, last_event), code.at(3000), code.attributes()]
    second += [code.record(31, bytes(300)), code.bare(LEAVE, 1), code.record(25, b"")]
    second += [code.at(9000), code.bare(ENTER, 0), code.bare(LEAVE, 0), b"\x02\x01"]
    (folder / "traces/0.evt").write_bytes(b"".join(first).ljust(CHUNK, b"\0") + b"".join(second))
    (folder / "traces/0.def").write_bytes(b"".join([code.header(1, 0), *local, b"\x02\x01"]))
    return folder


@pytest.mark.parametrize("order", ["little", "big"])
@pytest.mark.parametrize(
    ("offsets", "expected_ns"),
    [
        ([], [1000, 3000, 9000]),
        ([(0, 500)], [1000, 3000, 9000]),
        # The slope is 1/10 up to 2000 ns, and -1/20 from there on, also beyond the last offset.
        ([(1000, 100), (2000, 200), (4000, 100)], [1100, 3150, 8850]),
    ],
    ids=["no offsets", "one offset", "a drifting clock"],
)
def test_ids_times_and_fields_are_decoded(write, order, offsets, expected_ns):
    folder = _trace(write, order, offsets)
    recorded = as_recorded(open_trace(folder))
    calls = recorded.table("timeline").query("rank == 0").set_index("function")
    ours = [*calls.loc["MPI_Send", ["entered_s", "left_s"]], calls["entered_s"]["MPI_Finalize"]]
    assert [round(1e9 * each) for each in ours] == expected_ns
    (message,) = recorded.table("transfers").itertuples()
    assert (message.sender, message.receiver, message.bytes) == (0, 1, 2**33)

    events = read_events(folder).query("rank == 0")
    theirs = events[events["event"].isin(["Enter", "Leave"])]["time_s"].iloc[2:5]
    assert [round(1e9 * each) for each in theirs] == expected_ns
    assert events.query("event == 'MpiSend'")[["peer", "bytes"]].to_numpy().tolist() == [[1, 2**33]]


@pytest.mark.parametrize(
    ("offsets", "last_event", "name"),
    [([], 11, "0.evt"), ([(5, 0), (5, 1)], 10, "0.def")],
    ids=["a lost event", "two offsets at one time"],
)
def test_a_file_that_contradicts_itself_is_refused(write, offsets, last_event, name):
    with pytest.raises(ForetraceError, match=f"{name}: truncated or damaged"):
        open_trace(_trace(write, "little", offsets, last_event))
