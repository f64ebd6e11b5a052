"""Test runners: how each names its tests, how it is told which to run or skip, and `run`, which drives one."""
