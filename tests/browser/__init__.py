"""A package, so that its browser closes before other suites start theirs."""
