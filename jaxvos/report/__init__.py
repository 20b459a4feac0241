"""What people read of a run: tables for spreadsheets and a page for browsers."""

from jaxvos.report.page import write_page
from jaxvos.report.table import write_table, write_visits

__all__ = ["write_page", "write_table", "write_visits"]
