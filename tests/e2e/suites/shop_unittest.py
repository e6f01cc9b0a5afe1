"""Tests that hang, for unittest."""

import threading
import unittest


class Till(unittest.TestCase):
    def test_opens(self) -> None:
        threading.Event().wait()  # plain


class Safe(unittest.TestCase):
    def setUp(self) -> None:
        threading.Event().wait()  # set-up

    def test_locks(self) -> None:
        self.fail()
