"""Tables as people save them, with errors that name the line."""

from pacbook.tables.formats import read_table, write_table
from pacbook.tables.table import Table, column_name

__all__ = ["Table", "column_name", "read_table", "write_table"]
