import pytest

from skewguard.base.errors import CannotCheck
from skewguard.config import Config
from skewguard.optouts import waivers_file, waivers_text
from skewguard.optouts.waivers import Waiver

CONFIG = Config("", ())
NEW = Waiver("b.sh", None, "litmus run", None, "new", None)
OLD = "path: a.sh\n    command: litmus run\n    reason: old\n"


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("version: 1\n", ["new"]),
        ("version: 1\nwaivers: []\n", ["new"]),
        (f"waivers:\n  - {OLD}version: 1\n", ["old", "new"]),
        (f"version: 1\nwaivers:\n  -\n    {OLD}", ["old", "new"]),
        (f"version: 1\nwaivers:\n  - {OLD}".replace("\n", "\r\n"), ["old", "new"]),
    ],
)
def test_a_waiver_is_added_however_the_file_is_laid_out(text, reasons):
    written = waivers_text.edited(text.encode(), CONFIG, [NEW], [])
    assert [waiver.reason for waiver in waivers_file.read(written, CONFIG)] == reasons
    assert (b"\r\n" in written) == ("\r\n" in text)


def test_a_flow_list_is_refused_and_not_mangled():
    text = b"version: 1\nwaivers: [{path: a.sh, command: x, reason: old}]\n"
    with pytest.raises(CannotCheck, match="cannot be edited safely"):
        waivers_text.edited(text, CONFIG, [NEW], [])
