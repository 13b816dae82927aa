"""Optional programs to compare with. They read the word list from the working directory."""

import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from tools.bench.measure import Command, Measurement, run_process

STEP_TIME_PATTERN = r"Average step: +# us"
TOKEN_RATE_PATTERN = r"# tok/sec"


def make_peer_measurement(command: Command, pattern: str) -> Measurement:
    """Return a function that runs `command` and parses `pattern`; None if a path is missing."""
    return (lambda: run_process(command).parse_number(pattern)) if all(command) else None


class Peers(NamedTuple):
    eemicrogpt_1000: Path | None
    eemicrogpt_100000: Path | None
    talos: Path | None
    vixhal: Path | None
    makemore: Path | None
    nanogpt: Path | None
    llama2: Path | None
    torch_python: Path | None
    release: Path | None

    def make_makemore_measurement(
        self,
        task: str,
        thread_count: int,
        list_path: str = "names.txt",
        width: int = 64,
        batch_size: int = 32,
    ) -> Measurement:
        """Return a measurement in tokens per second for `sample`, otherwise in µs per step."""
        driver = Path(__file__).with_name("makemore_driver.py")
        arguments = list_path, task, thread_count, width, batch_size
        command = self.torch_python, "-P", driver, self.makemore, *arguments
        return make_peer_measurement(
            command, TOKEN_RATE_PATTERN if task == "sample" else STEP_TIME_PATTERN
        )

    def time_makemore_to_loss(self, target_loss: float) -> float:
        """Return the seconds until unmodified makemore reaches `target_loss`, or NaN."""
        if not (self.makemore and self.torch_python):
            return float("nan")
        command = [self.torch_python, "-u", self.makemore, "-i", "names.txt", "-n", "0"]
        command += ["--max-steps", "50000"]
        start_time = time.perf_counter()
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, text=True
        ) as process:
            for line in process.stdout or ():
                if (match := re.search(r"test loss: ([\d.]+)", line)) and float(
                    match[1]
                ) <= target_loss:
                    process.kill()
                    return time.perf_counter() - start_time
        return float("nan")
