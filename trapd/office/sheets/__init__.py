"""Hand counts and weather files in.

A file's way is: `files` reads its tables, `columns` proposes a meaning for each, `checks` reads
the rows by it, `catches` compares them with the store, and `imports` stores them. `preview` has
those steps in order.
"""
