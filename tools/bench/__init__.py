"""`make bench`: benchmarks of numbagpt and its peers. See `docs/performance.md` for the method."""
