"""The text of a Word document, with python-docx."""

import io
from typing import Any, BinaryIO

from stream_tagger.errors import StreamTaggerError
from stream_tagger.events import MAX_MESSAGE_BYTES

# Runs also lie in links, fields and tracked insertions, which `Paragraph.text` leaves out.
_RUNS = "./w:r | ./*[not(self::w:moveFrom)]/w:r | ./w:sdt/w:sdtContent/w:r"
_BLOCKS = ".//w:p[not(ancestor::w:tc or ancestor::w:p)] | .//w:tr[not(ancestor::w:tc)]"


def text_of(stream: BinaryIO) -> bytes:
    """Give a line for each paragraph, and a tab-separated line for each row of a table.

    Raises:
        StreamTaggerError: The file is damaged, too large or not a Word document.
    """
    from zipfile import ZipFile

    import docx

    content = stream.read(MAX_MESSAGE_BYTES + 1)
    try:
        size = len(content)
        if size <= MAX_MESSAGE_BYTES:
            size = sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist())
        if size <= MAX_MESSAGE_BYTES:
            body = docx.Document(io.BytesIO(content)).element.body
            return "\n".join(map(_line, body.xpath(_BLOCKS))).encode()
    except Exception:  # the zip, XML and package layers each have errors of their own
        raise StreamTaggerError(
            "the file is not a readable Word document (.docx); save a spreadsheet as CSV"
        ) from None
    raise StreamTaggerError(f"the document is past the limit of {MAX_MESSAGE_BYTES:,} bytes")


def _line(block: Any) -> str:
    if not block.tag.endswith("}tr"):
        return "".join(run.text for run in block.xpath(_RUNS))
    cells = (" ".join(map(_line, cell.xpath(".//w:p"))) for cell in block.xpath("./w:tc"))
    return "\t".join(" ".join(cell.split()) for cell in cells)
