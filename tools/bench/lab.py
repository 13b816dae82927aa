"""The lab's latency from a slider change to the updated chart, measured inside Chromium."""

import os
import shutil
import statistics
import subprocess

import click

from tools.bench.measure import NUMBAGPT_COMMAND, print_header, print_row
from tools.bench.peers import Peers

_CHANGE_COUNT = 15
# It measures from the next keydown to the frame after the one that renders this seed's results.
_TIMER_SCRIPT = """(seed) => {
  window.latency = new Promise((resolve) => addEventListener("keydown", (event) => {
    const pollResults = () => {
      const selector = "#results:has(#status[data-status=done]) [data-run=latest]";
      const text = document.querySelector(selector)?.textContent;
      const stopTimer = () => resolve(performance.now() - event.timeStamp);
      requestAnimationFrame(text?.includes(`Seed ${seed} `) ? stopTimer : pollResults);
    };
    pollResults();
  }, { once: true, capture: true }));
}"""


def benchmark_lab(_: Peers) -> None:
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        click.echo("Skipping the lab: neither chromium nor google-chrome is on PATH.", err=True)
        return
    print_header("Lab latency, from slider to chart", "Reference shape", "Median", "Maximum")
    command = [*NUMBAGPT_COMMAND, "lab", "--no-open", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            with sync_playwright() as playwright:
                options = ["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []
                browser = playwright.chromium.launch(executable_path=chromium, args=options)
                for case, word in {"Alone": "", "With the explain page open": "emma"}.items():
                    page = browser.new_page()
                    page.set_default_timeout(300_000)  # the kernels may have to be compiled
                    page.goto(url)
                    page.wait_for_selector("#status[data-status=done]")
                    if word:
                        page.fill("[name=trace]", word)
                        page.wait_for_selector("iframe")
                    slider = page.get_by_role("slider", name="Seed")
                    latencies = []
                    for seed in range(2, 2 + _CHANGE_COUNT):
                        page.wait_for_timeout(1000)  # simulates a user's think time
                        page.evaluate(_TIMER_SCRIPT, seed)
                        slider.press("ArrowRight")
                        latencies.append(page.evaluate("window.latency"))
                    print_row(
                        case, f"{statistics.median(latencies):.0f} ms", f"{max(latencies):.0f} ms"
                    )
                    page.close()
        finally:
            server.terminate()
