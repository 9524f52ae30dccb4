"""Read calibration text, from files and folders to the token ids that a model is given.

A *document* is a plain text file or one record, which holds a text or a chat. Documents are cut into *chunks*
without a tokenizer. An *excerpt* is as much of a chunk as fits the model, and a *window* is its token ids.
"""
