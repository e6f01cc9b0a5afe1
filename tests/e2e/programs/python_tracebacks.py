# Parks threads and tasks in many shapes of code, and prints the interpreter's own view of their
# stacks. It must run on every supported version.
# needs: python3
# run: /usr/bin/python3 {src}
import asyncio
import ctypes
import json
import os
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from types import FrameType
from typing import Any, Optional

never, _ = os.pipe()
COMPARE = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)


def park(*_: object) -> int:
    return len(os.read(never, 1))


def generate() -> Iterator[int]:
    yield from (park() for _ in "a")


class Größe:
    def __init__(self, parks: bool) -> None:
        if parks:
            self.面積

    @property
    def 面積(self) -> int:
        return park()


def specialised() -> None:
    for number in range(1000):
        Größe(number == 999)


def through_c() -> None:
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, COMPARE(park))


def in_handler() -> None:
    try:
        raise ValueError
    except ValueError:
        with threading.Lock():
            max(1,
                park(),
                2)


def traced() -> None:
    def trace(*_: object) -> Any:
        return trace
    sys.settrace(trace)
    in_handler()


def recurse(depth: int) -> int:
    return recurse(depth - 1) if depth else park()


def far_apart() -> None:
    """Lines that rise and fall by more than a byte holds."""
    exec(compile("x = 1\n" * 300 + "max(1," + "\n" * 500 + "recurse(0))", "<far>", "exec"))


async def produce() -> AsyncIterator[None]:
    await asyncio.Event().wait()
    yield


async def consume() -> None:
    async for _ in produce():
        pass


async def serve() -> None:
    tasks = [asyncio.create_task(consume(), name="consumer"),
             asyncio.create_task(asyncio.sleep(3600), name="sleeper")]
    await asyncio.sleep(0)
    tasks_started.set()
    await asyncio.gather(*tasks)


def stack(frame: Optional[FrameType]) -> list[tuple[str, str, int]]:
    if not frame:
        return []
    return [(frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno), *stack(frame.f_back)]


tasks_started = threading.Event()
shapes: dict[str, Callable[[], object]] = {
    "generator": lambda: list(generate()), "spécialisé": specialised, "through C": through_c,
    "handler": in_handler, "traced": traced, "deep": lambda: recurse(200), "far": far_apart,
    "loop": lambda: asyncio.run(serve()),
}
threads = [threading.Thread(target=shape, name=name) for name, shape in shapes.items()]
for thread in threads:
    thread.start()
tasks_started.wait()
while True:
    frames = sys._current_frames()
    stacks = {thread.name: stack(frames[thread.ident or 0]) for thread in threads}
    if all(calls[0][0] in ("park", "select") for calls in stacks.values()):
        time.sleep(0.05)
        frames = sys._current_frames()
        if stacks == {thread.name: stack(frames[thread.ident or 0]) for thread in threads}:
            break
print(json.dumps(stacks), "ready", sep="\n", flush=True)
park()
