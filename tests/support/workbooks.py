"""Builders of xlsx, xls and ods files. `sheets` maps each sheet's name to its rows of values."""

from datetime import date
from io import BytesIO
from itertools import groupby

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.utils.datetime import MAC_EPOCH


def encode_workbook(extension, sheets, **options):
    """Return the content of a workbook file. The option `merged_ranges` applies to xlsx only."""
    build_workbook = {"xlsx": _build_xlsx, "xls": _build_xls, "ods": _build_ods}[extension]
    buffer = BytesIO()
    build_workbook(sheets, **options).save(buffer)
    return buffer.getvalue()


def save_workbook(path, sheets, **options):
    """Write a workbook in the format of `path`'s extension, and return `path`."""
    path.write_bytes(encode_workbook(path.suffix[1:], sheets, **options))
    return path


def _build_xlsx(sheets, merged_ranges=(), is_1904=False):
    workbook = openpyxl.Workbook()
    if is_1904:
        workbook.epoch = MAC_EPOCH
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell_range in merged_ranges:
            sheet.merge_cells(cell_range)
    return workbook


def _build_xls(sheets, is_1904=False):
    workbook, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YYYY")
    workbook.dates_1904 = is_1904
    for name, rows in sheets.items():
        sheet = workbook.add_sheet(name)
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                if value in ERROR_CODES:
                    error_name = value.replace("#N/A", "#N/A!")  # xlwt's spelling
                    sheet.row(row_index).set_cell_error(column_index, error_name)
                elif str(value).startswith("="):
                    sheet.write(row_index, column_index, xlwt.Formula(value[1:]))
                elif isinstance(value, date):
                    sheet.write(row_index, column_index, value, date_style)
                else:
                    sheet.write(row_index, column_index, value)
    return workbook


def _build_ods(sheets):
    """Store equal consecutive rows or cells once with a repeat count, as LibreOffice does."""
    workbook = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        workbook.spreadsheet.addElement(sheet := Table(name=name))
        for row, equal_rows in groupby(rows):
            sheet.addElement(table_row := TableRow(numberrowsrepeated=len(list(equal_rows))))
            for value, equal_values in groupby(row or [None]):
                table_row.addElement(cell := _build_ods_cell(value))
                cell.setAttribute("numbercolumnsrepeated", len(list(equal_values)))
    return workbook


def _build_ods_cell(value):
    if isinstance(value, date):
        return TableCell(valuetype="date", datevalue=value.isoformat())
    if isinstance(value, str):
        return TableCell(valuetype="string", stringvalue=value)
    if isinstance(value, tuple):  # the attributes of a cell, and its displayed text
        cell = TableCell(**value[0])
        if value[1]:
            cell.addElement(P(text=value[1]))
        return cell
    return TableCell() if value is None else TableCell(valuetype="float", value=value)
