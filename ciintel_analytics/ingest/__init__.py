"""From sources to runs, in stages. Each takes a frozen value and returns a new one.

`discovery` lists the files, `intake` reads them, `grouping` sorts their reports into runs, and `attaching` adds what
git and CI know. `assemble` calls them in turn, and returns a `Load` for the store.
"""
