"""A test skips when the machine lacks what it needs, except in CI."""

import os

import pytest


def missing(reason):
    (pytest.fail if os.environ.get("BYLINE_TEST_NO_SKIPS") else pytest.skip)(reason)
