"""What the first rows show of a source's separator, title, header, keys and layout.

Where they do not settle a question, the answer is an error that lists the readings, never a guess.
"""
