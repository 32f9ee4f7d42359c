"""Writes DUMPI's text form from short scripts, as in synthetic.py. Times are nanoseconds."""

WORLD, SELF, NULL, BYTE, INT, ANY = 2, 3, 1, 5, 9, -1


def call(function, thread=0, **arguments):
    """`status` is a list of (source, tag)."""
    return function, arguments, thread


def _argument(name, value):
    if name == "status":
        entries = (f"{{bytes=0, cancelled=0, source={s}, tag={t}, error=0}}" for s, t in value)
        return f"MPI_Status status=[{', '.join(entries)}]"
    if name == "ranges":
        return f"int ranges[{len(value)}][3]=[" + ", ".join(f"{row}\n" for row in value) + "]"
    return f"int {name}[{len(value)}]={value}" if isinstance(value, list) else f"int {name}={value}"


def write_dumpi(folder, *scripts):
    folder.mkdir()
    for rank, script in enumerate(scripts):
        now, lines = 10**9 * (1000 + rank), []
        for step in [call("Init"), *script, call("Finalize")]:
            if isinstance(step, int):
                now += step
                continue
            time = f"{now // 10**9}.{now % 10**9:09}"
            moment = f"at walltime {time}, cputime 0.000000000 seconds in thread {step[2]}."
            arguments = [_argument(*each) for each in step[1].items()]
            lines += [f"MPI_{step[0]} entering {moment}", *arguments]
            lines.append(f"MPI_{step[0]} returning {moment}")
        (folder / f"run-{rank:04}.txt").write_text("\n".join([*lines, ""]).replace("\n]\n", "\n]"))
    return folder


def send(to, count, tag=0, on=WORLD, datatype=BYTE, function="Send", **more):
    return call(function, count=count, datatype=datatype, dest=to, tag=tag, comm=on, **more)


def recv(source, tag=0, on=WORLD, function="Recv", **more):
    return call(function, count=10**6, datatype=BYTE, source=source, tag=tag, comm=on, **more)
