"""foretrace stress"""

from pathlib import Path

import click

from foretrace.cli.summaries import print_jobs
from foretrace.cli.terminal import (
    PATH,
    WORD,
    json_option,
    mpi_option,
    print_json,
    seed_option,
    warn,
)


@click.command()
@click.argument("workload", type=PATH)
@click.argument("launcher", type=WORD, nargs=-1, required=True, metavar="-- LAUNCHER...")
@click.option(
    "--ranks-per-node",
    type=click.IntRange(1, 2**16),
    default=1,
    metavar="N",
    help="Node n of the workload is the launcher's N ranks from n × N on.  [default: 1]",
)
@click.option("--rounds", type=click.IntRange(1, 10**6), default=5, metavar="N", show_default=True)
@click.option(
    "--scratch",
    type=PATH,
    default=".",
    metavar="DIR",
    help="Where its temporary folder goes. All nodes must see it.  [default: .]",
)
@click.option(
    "--record", type=PATH, metavar="DIR", help="Also record one run of all jobs together."
)
@click.option("-o", "--output", type=PATH, metavar="FILE", help="Write a report with box plots.")
@seed_option
@mpi_option
@json_option
def stress(
    workload: Path,
    launcher: tuple[str, ...],
    ranks_per_node: int,
    rounds: int,
    scratch: Path,
    record: Path | None,
    output: Path | None,
    seed: int,
    mpi: str | None,
    as_json: bool,
) -> None:
    """Run a workload's jobs on real MPI, together and alone.

    \b
    foretrace stress samples/workloads/neighbours.txt -- mpirun -n 4
    """
    from foretrace.replay import open_workload

    described = open_workload(workload)
    # Only now, so that a fault in the workload does not wait for pandas.
    from foretrace.analysis.report import check_report_path
    from foretrace.analysis.study_pages import write_stress_page
    from foretrace.studies.stress import stress as run

    if output:
        check_report_path(output)
    runs, warnings = run(
        described,
        launcher,
        ranks_per_node=ranks_per_node,
        rounds=rounds,
        seed=seed,
        scratch=scratch,
        recording=record,
        mpi=mpi,
    )
    warn(warnings)
    jobs = runs.drop(columns="round").groupby("name", sort=False, as_index=False).median()
    if output:
        write_stress_page(str(workload), launcher, runs, warnings, output)
    if as_json:
        print_json(
            {
                "jobs": jobs.to_dict("records"),
                "rounds": runs.to_dict("records"),
                "warnings": warnings,
            }
        )
    else:
        print_jobs(jobs.to_dict("records"), "measured")
