"""Prints each test case of a JUnit file as junitparser reads it: its name, and how it ended."""

import sys

from junitparser import JUnitXml

for suite in JUnitXml.fromfile(sys.argv[1]):
    cases = list(suite)
    assert suite.tests == len(cases) and suite.failures + suite.errors == sum(bool(case.result) for case in cases)
    for case in cases:
        print(case.name, *[type(result).__name__ for result in case.result] or ["Pass"])
