"""Tables, plots and HTML, made from plain rows. Users' text is always shown as text."""
