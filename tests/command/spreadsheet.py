"""Changes that spreadsheets and Windows make to a CSV table. Each change takes its text and returns bytes."""

import csv
import gzip
import io
import re

NUMBER = re.compile(r"(\d+|\d{1,3}(?:,\d{3})+)(?:\.(\d+))?")


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def text_of(rows, delimiter=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **options).writerows(rows)
    return out.getvalue()


def localised(text, delimiter, mark, thousands=""):
    def number(cell):
        match = NUMBER.fullmatch(cell)
        if not match:
            return cell
        whole = f"{int(match[1].replace(',', '')):,}".replace(",", thousands)
        return whole + (mark + match[2] if match[2] else "")

    return text_of([[number(cell) for cell in row] for row in rows_of(text)], delimiter)


def decorated(text):
    """With a title, a margin, empty columns and an empty row after each row."""
    rows = rows_of(text)
    width = max(map(len, rows)) + 3
    spaced = [['Kernel names, 12" run'], []]
    for row in rows:
        spaced += [["", *row], []]
    return text_of([row + [""] * (width - len(row)) for row in spaced], ";")


CHANGES = {
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "lone CR": lambda text: text.replace("\n", "\r").encode(),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n").encode(),
    "UTF-16 with tabs": lambda text: text_of(rows_of(text), "\t").encode("utf-16"),
    "UTF-16 BE, no BOM, gzipped": lambda text: gzip.compress(text.encode("utf-16-be"), 1),
    "German": lambda text: ("sep=;\r\n" + localised(text, ";", ",")).encode(),
    "German with thousands": lambda text: localised(text, ";", ",", ".").encode(),
    "French": lambda text: localised(text, "\t", ",", "\u202f").encode(),
    "Swiss": lambda text: localised(text, ";", ".", "'").encode(),
    "American with thousands": lambda text: localised(text, ",", ".", ",").encode(),
    "quoted decimal commas": lambda text: localised(text, ",", ",").encode(),
    "decorated": lambda text: decorated(text).encode(),
    "each line in one cell": lambda text: text_of(
        [[line, ""] for line in text.splitlines()], ";", quoting=csv.QUOTE_ALL
    ).encode(),
}
