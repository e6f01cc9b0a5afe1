"""Tests that hang, for pytest."""

import asyncio
import threading
import time
from collections.abc import Iterator

import pytest


def test_passes() -> None:
    pass


class TestTill:
    @pytest.mark.parametrize("coin", ["a dime"])
    def test_counts(self, coin: str) -> None:
        threading.Event().wait()  # method


@pytest.fixture
def safe() -> None:
    threading.Event().wait()  # set-up


def test_locks(safe: None) -> None:
    pass


@pytest.fixture
def door() -> Iterator[None]:
    yield
    threading.Event().wait()  # tear-down


def test_closes(door: None) -> None:
    pass


@pytest.mark.asyncio
async def test_awaits() -> None:
    await asyncio.Event().wait()  # async


def test_computes() -> None:
    while time.monotonic():
        pass
