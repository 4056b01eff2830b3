"""Reading a user's text file."""

from pathlib import Path

from tthe.errors import BadInput


def read_text(path: Path) -> str:
    """The file as UTF-8, with or without a byte-order mark, and with its line ends kept."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
