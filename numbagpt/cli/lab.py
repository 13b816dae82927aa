"""`numbagpt lab`."""

import logging
import os
import signal
from typing import get_args

import click

from numbagpt.settings import Language
from numbagpt.system.signals import SIGTERM_EXIT_CODE


@click.command()
@click.option("--language", type=click.Choice(get_args(Language)), default="en", show_default=True)
@click.option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Default: 8642, or else a free one."
)
@click.option("--no-open", is_flag=True, help="Only print the page's address.")
def lab(language: Language, port: int | None, no_open: bool) -> None:
    """Change hyperparameters in your browser, and watch the model retrain.

    Only this computer can reach the page. Ctrl-C stops it.
    """
    from numbagpt.system.extras import require_extra

    require_extra("starlette")
    require_extra("uvicorn")
    from numbagpt.lab.server import serve

    def show_address(address: str) -> None:
        click.echo(f"The lab is at {address}\nCtrl-C stops it.")

    logging.getLogger("numbagpt").setLevel(logging.WARNING)  # or each run would print messages
    try:
        serve(port, language, not no_open, show_address)
    except (KeyboardInterrupt, SystemExit) as error:
        # Nothing is left to save, and a normal exit would wait for the threads that train.
        os._exit(SIGTERM_EXIT_CODE if isinstance(error, SystemExit) else 128 + signal.SIGINT)
