"""Pictures that Python draws without a browser, and their colours."""
