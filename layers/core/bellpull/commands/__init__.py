"""Turns the text of a comment into a `Command`. Nothing here does any I/O.

What a comment may say is data: `flags` defines each flag of `run`, and `grammar` defines the commands.

`parse.parse` is the entry point. It takes a comment through these steps:

1. `parse` finds the line that starts with the prefix, or that is one of the repository's `aliases`. `prose`
   rules out lines in code or in a quote.
2. `arguments` reads the verb, the flags and the pipelines' names. `reader` gives it one token at a time, by
   the regular expressions in `syntax`.
3. `validation` checks the command as a whole, and decides whether the run is partial.

A mistake at any step raises `errors.CommandError`, and `suggestions` and `similarity` work out what was
probably meant. `printing` goes the other way, from a `Command` to text.
"""
