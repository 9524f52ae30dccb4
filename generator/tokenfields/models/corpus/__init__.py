"""Calibration text as people have it: files and folders of plain text, and JSON records of texts or chats.

Nothing here knows of a model or a tokenizer.
"""
