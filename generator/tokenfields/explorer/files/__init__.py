"""Opening and naming vocabularies: those that the page carries, and a reader's own."""
