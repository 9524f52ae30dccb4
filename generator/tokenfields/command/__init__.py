"""The `tokenfields analyze` command for 3- and 4-dimensional vocabularies: its options and its outputs."""
