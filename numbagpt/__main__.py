import gc


def run_cli() -> None:
    """Run the command line. This is the process's entry point, so it may tune the collector."""
    # The imports leave no garbage, and collections would take a tenth of a short run.
    gc.set_threshold(200_000)
    from numbagpt.cli import main

    try:
        main()
    finally:
        gc.freeze()  # skips the final collection at exit


if __name__ == "__main__":
    run_cli()
