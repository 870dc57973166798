from benchmarks.harness import run_package

run_package("benchmarks.papers")
