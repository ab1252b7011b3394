Summarise the notes.
