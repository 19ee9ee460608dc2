import csv
import io
import random

from skewguard.base.errors import CannotCheck
from skewguard.formats import table_file


def by_csv(text):
    """The line and cells of each row that is not blank, or the line of an error."""
    reader = csv.reader(io.StringIO(text, newline=None), strict=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows += [(line, cells)] if "".join(cells).strip() else []
            line = reader.line_num + 1
    except csv.Error:
        return line
    return rows


def test_rows_with_and_without_quotes_are_those_that_csv_reads():
    rng = random.Random(0)
    pieces = [*'aa,,\n\n"\r \0\f\\é\u2028', '""', "\r\n", '"a\nb",']
    for _ in range(5000):
        text = "".join(rng.choices(pieces, k=rng.randrange(15)))
        try:
            ours = list(table_file._rows(text.encode(), ",", "a.csv"))
        except CannotCheck as error:
            ours = error.line
        assert ours == by_csv(text), text
