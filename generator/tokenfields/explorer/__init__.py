"""From settings to scenes and reports. Runs at build time, in the command and in the page."""
