import pytest

from crosspin.matrix.load import load_matrix

FILE = "matrix/sample.toml"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("toolchain =", "toolchian =", "unknown key 'toolchian'; did you mean 'toolchain'?"),
        ("cutoff = 2025-01-01", 'cutoff = "soon"', "cutoff: 'SOON' is no date"),
        ('range = ">=1"', "versions = [3.10]", "axes[0].versions[0]: Expected `str`, got `float`; put versions in"),
        ('range = ">=1"', 'range = "new"', "axes[0].range: Invalid specifier"),
        ("converter==1.0.0", "--index-url=x", "toolchain[0]: '--index-url=x' is no requirement"),
        ('id = "convert"', 'id = "assemble"', "probes: 'assemble' is given twice"),
        ("test_sample.py::test_assemble", "gone.py", "probes[0].test: there is no 'probes/gone.py'"),
        ('"enc11-pipe20"', '"enc11"', "quick[0]: 'enc11' gives no version for pipe"),
        ("format = 1", "format = 2", "upgrade crosspin"),
        ("format = 1", "format = = 1", "line 1"),
    ],
)
def test_a_bad_matrix_gets_the_file_the_key_and_the_cause(project, crosspin, old, new, message):
    project.edit(FILE, old, new)
    error = crosspin("list", status=2).err
    assert "sample.toml" in error
    assert message in error


def test_an_oversized_matrix_is_refused_before_the_index_is_asked(project, crosspin, index):
    project.edit(FILE, 'range = ">=1"', f"versions = {[f'1.{minor}' for minor in range(400)]}")
    assert "160,000 cells, and the limit is 100,000" in crosspin("list", status=2).err
    assert not index.requests


def test_a_file_as_users_save_it_reads_like_a_clean_one(project):
    path = project.root / FILE
    clean = load_matrix(path)
    text = path.read_text().replace("toolchain", "Toolchain").replace('"encoder"', '"Encoder"')
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("2025-01-01", '"2025-01-01"').replace("\n", "\r\n\r\n").encode())
    assert load_matrix(path) == clean
