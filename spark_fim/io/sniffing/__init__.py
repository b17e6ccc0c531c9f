"""What the first lines of a text file show of its separator, title, header and layout.

Where they do not settle a question, the answer is an error that names the option, never a guess.
"""
