"""Runs the rounds of a collective's schedule, whatever its messages carry."""


def exchange(rounds, pack, unpack, prepare=lambda _rank, _xors: None):
    """A rank's round ends only once its sends were taken too, so nothing relies on buffering."""
    mail = {}

    def run(rank):
        for receives, sends, xors in rounds[rank]:
            prepare(rank, xors)
            for to, tag, *content in sends:
                assert to != rank
                assert (rank, to, tag) not in mail
                mail[rank, to, tag] = pack(rank, *content)
            for source, tag in receives:
                while (source, rank, tag) not in mail:
                    yield
                unpack(rank, mail.pop((source, rank, tag)))
                taken.append(source)
            while any((rank, to, tag) in mail for to, tag, *_ in sends):
                yield

    running = [run(rank) for rank in range(len(rounds))]
    while running:
        taken, before = [], (len(running), set(mail))
        running = [each for each in running if next(each, "done") != "done"]
        assert taken or before != (len(running), set(mail)), "deadlock"
    assert not mail
