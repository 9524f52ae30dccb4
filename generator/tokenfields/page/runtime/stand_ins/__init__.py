"""Modules that replace others in the page. `contents.STAND_INS` says which."""
