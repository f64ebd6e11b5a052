"""The analysis, as SQL.

`reduce/` turns the big tables into small ones and also runs on Spark. `steps/` reasons about those, and
`answers/` holds one file per question. A file uses another by naming it as a table.
"""
