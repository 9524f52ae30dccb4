"""Pyodide's C code asks for each of its methods' signature and docstring, which the page does without."""


def get_cmeth_docstring(function: object) -> str:
    return ""
