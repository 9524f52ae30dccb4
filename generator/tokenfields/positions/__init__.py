"""The numbers, slice and path of each position of a text, from a head and its hidden states."""
