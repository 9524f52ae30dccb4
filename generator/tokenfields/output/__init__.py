"""Everything that a command writes goes through here, so that it appears whole and destroys nothing."""
