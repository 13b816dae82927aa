"""The command line: `python -m tools.faults --help`."""

from collections import Counter

import click

from tools.faults.crash_recovery import KILL_TRIAL
from tools.faults.model_files import MODEL_TRIAL
from tools.faults.runner import FAILED, run_trials
from tools.faults.word_lists import JSON_TRIAL, TEXT_TRIAL, WORKBOOK_TRIAL


@click.command()
@click.option("--kills", default=100, show_default=True, help="Number of training runs to kill.")
@click.option("--mutations", default=10_000, show_default=True, help="Trials for each file type.")
@click.option("--seed", default=1, show_default=True, help="Seed for generating the trials.")
def main(kills: int, mutations: int, seed: int) -> None:
    """Count the outcomes of killed training runs and of mutated files."""
    failure_count = 0
    trial_counts = {KILL_TRIAL: kills}
    trial_counts |= dict.fromkeys((MODEL_TRIAL, TEXT_TRIAL, JSON_TRIAL), mutations)
    trial_counts[WORKBOOK_TRIAL] = mutations // 10  # each one starts a subprocess
    for trial, trial_count in trial_counts.items():
        click.echo(f"{trial.title}, {trial_count:,} trials")
        for outcome, count in Counter(run_trials(trial, trial_count, seed)).most_common():
            click.echo(f"{count:8,}  {outcome}")
            failure_count += count * outcome.startswith(FAILED)
    if failure_count:
        raise click.ClickException(f"{failure_count} trials failed.")
    click.echo("No trial failed.")


if __name__ == "__main__":
    main()
