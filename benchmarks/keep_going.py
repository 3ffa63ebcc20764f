"""A pytest plugin for plain tox. crosspin's own stops pytest after a failed import, where plain pytest goes on."""

from itertools import zip_longest


def pytest_runtestloop(session):
    for item, following in zip_longest(session.items, session.items[1:]):
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
    return True
