"""Text in a cell: what is missing, what is a printed number, and how text stays text."""

import pyarrow as pa
import pyarrow.compute as pc

from pacbook.io.files import FORMULA

TEXT = (pa.string(), pa.large_string(), pa.string_view())

_MISSING = ["nan", "NaN", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaT", "null", "NULL"]
_MISSING += ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!"]
_PADDING = " \t\xa0"
# What NumPy, PyTorch, JAX and TensorFlow print around numbers.
_CALL = r"(?:(?:np|numpy|tf|torch)\.)?(?:[aA]rray|[tT]ensor|(?:u?int|float)\d+)\("
_KEYWORD = r",\s*(?:dtype|device|grad_fn|requires_grad|shape|size)=(?:\([^)]*\)|[^,)]+)"
# Text that would be run by a spreadsheet, or read back as something else, is marked with a quote.
_UNSAFE = (
    rf"""(?s:'*(?:{FORMULA}|[\s\xa0"(\[]|{_CALL}|np\.|.*[\s\xa0]$|\d[-+.,;eE\d\s]*$|\.\d|"""
    rf"(?:{'|'.join(_MISSING)})?$))"
)


def marked(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column as it is written to CSV."""
    if column.type not in TEXT:
        return column
    return pc.replace_substring_regex(column, f"^({_UNSAFE})", r"'\1", max_replacements=1)


def tidied(column: pa.Array, *, names: bool) -> tuple[pa.Array, bool]:
    """A column of text as it was meant, and whether a quote marked any of it as text.

    Among `names`, only an empty cell is missing: an agent may be called NA.
    """
    # Looking through the column's raw bytes is far quicker than visiting each value.
    raw = bytes(column.buffers()[2] or b"")
    written = column
    if any(mark.encode()[-1] in raw for mark in _PADDING):
        column = pc.utf8_trim(column, _PADDING)
    if b'"' in raw:  # quotation marks that the parser kept, because a space came first
        column = pc.replace_substring_regex(column, r'^"\s*([^"]*?)\s*"$', r"\1")
    if not names and (b"(" in raw or b"np." in raw):
        column = _unwrapped(column)
    missing = pc.is_in(column, pa.array([""] if names else ["", *_MISSING]))
    if missing.true_count:
        column = pc.if_else(missing, None, column)
    if b"'" not in raw:
        return column, False
    marks = pc.match_substring_regex(written, f"^'{_UNSAFE}")
    return pc.if_else(marks, pc.utf8_slice_codeunits(written, 1), column), marks.true_count > 0


def _unwrapped(column: pa.Array) -> pa.Array:
    """`tensor([1., 2.])` as `([1., 2.])`, and `np.int64(3)` as `3`. Nothing is evaluated."""
    printed = pc.match_substring_regex(column, rf"^[(\[\s]*(?:[^'\"]*,\s*)?(?:{_CALL}|np\.[TF])")
    if not printed.true_count:
        return column
    plain = column
    for pattern, replacement in (
        (_KEYWORD, ""),
        (rf"{_CALL}([-+.\w]+)\)", r"\1"),
        (_CALL, "("),
        (r"np\.(True|False)_", r"\1"),
    ):
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pc.if_else(printed, plain, column)
