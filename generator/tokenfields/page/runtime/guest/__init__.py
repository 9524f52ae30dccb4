"""Build steps that run inside Pyodide, so that their output is the same whatever Python the host has.

These modules use only the standard library and `pyodide-build`, and import each other relatively.
"""
