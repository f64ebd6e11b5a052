"""One file for each test runner: how it names tests, and how it is told to skip some."""
