import pytest

from crosspin.utils.markers import END, START


def test_the_table_is_kept_between_its_markers_and_makes_nothing_stale(own):
    readme, start = own.folder.root / "README.md", b"\xef\xbb\xbf# Mine\r\n\r\nText \xe9\r\n"
    readme.write_bytes(start)
    own.matrix('[[probes]]\nid = "a"\ncommand = "python -c pass"')
    own.run(status=0)
    own.crosspin("accept", status=0)
    own.crosspin("report", "--into", "README.md", status=0)
    assert not (own.folder.root / "docs/compatibility.md").exists()
    own.run(cell="lib11", status=0)
    own.crosspin("accept", status=0)
    own.crosspin("report", status=0)
    page = readme.read_bytes()
    assert page.startswith(start + f"\r\n{START}\r\n".encode())
    assert (page.count(b"\n"), page.count("✅ pass|".encode())) == (page.count(b"\r\n"), 2)
    assert "2 of 2" in (own.folder.root / "docs/compatibility-badge.svg").read_text()

    own.folder.write("new.py", "")
    own.crosspin("report", status=0)
    assert "2 results must be run again" in (own.folder.root / "docs/compatibility.md").read_text()


@pytest.mark.parametrize("text", [f"{START}\nmine", f"{END}\nmine\n{START}", f"{START}\nmine\n{START}\n{END}"])
def test_markers_that_do_not_pair_up_lose_nothing(own, text):
    own.matrix('[[probes]]\nid = "a"\ncommand = "python -c pass"')
    readme = own.folder.write("README.md", text)
    assert "each on a line of its own" in own.crosspin("report", "--into", "README.md", status=2).err
    assert readme.read_text() == text


def test_an_example_of_the_markers_and_a_badge_of_ones_own_are_kept(own):
    own.matrix('[[probes]]\nid = "a"\ncommand = "python -c pass"')
    own.folder.write("docs/how.md", f"```\n{START}\nmine\n{END}\n```\n")
    own.folder.write("docs/compatibility-badge.svg", "<svg/>")
    before = own.folder.snapshot("docs")
    own.crosspin("report", status=0)
    assert "was not written by crosspin" in own.crosspin("report", "--into", "README.md", status=2).err
    assert own.folder.snapshot("docs").items() >= before.items()
