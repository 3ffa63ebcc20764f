PINS = ["--pin=encoder==1.1.0", "--pin=pipeline==1.0.0", "--probe=assemble", "--json"]


def test_it_finds_the_release_and_says_what_it_skipped(project, crosspin, index):
    index.add("hub", "0.2.1", uploaded="2024-03-02", source="def cached_download(): ...")
    index.add("hub", "0.2.2", uploaded="2024-03-03", source="1 / 0")
    found = crosspin("bisect", "hub", "--from=0.1.0", "--to=0.4.0", *PINS, status=0).json
    assert (found["before"], found["after"]) == ("0.2.1", "0.3.0")
    assert [each["at"] for each in found["skipped"]] == ["0.2.2"]
    assert found["moved"] == {"hub": ["0.2.1", "0.3.0"]}


def test_bisecting_the_cutoff_names_the_release(project, crosspin):
    found = crosspin("bisect", "cutoff", "--from=2024-06-01", "--to=2024-12-01", *PINS, status=0).json
    assert found["published"] == ["hub 0.3.0"]


def test_ends_with_one_outcome_are_no_boundary(project, crosspin):
    assert crosspin("bisect", "hub", "--from=0.1.0", "--to=0.2.0", *PINS, status=1).json["before"] is None
