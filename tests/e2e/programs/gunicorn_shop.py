# An application under gunicorn. Two requests take two locks in opposite orders, and two more pile
# up behind them. Run as a script, it becomes the server, with a child that sends the requests.
# needs: gunicorn
# run: /usr/bin/python3 -B {src}
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

cart_lock, stock_lock = threading.Lock(), threading.Lock()
both_inside = threading.Barrier(2, action=Path("inside").touch)


def checkout() -> None:
    with cart_lock:  # checkout takes
        both_inside.wait()
        with stock_lock:  # checkout waits
            pass


def restock() -> None:
    with stock_lock:  # restock takes
        both_inside.wait()
        with cart_lock:  # restock waits
            pass


def browse() -> None:
    with stock_lock:  # browse waits
        pass


def application(environ: dict[str, str], start: Callable[..., object]) -> list[bytes]:
    {"/checkout": checkout, "/restock": restock, "/browse": browse}[environ["PATH_INFO"]]()
    start("200 OK", [])
    return []


def request(path: str) -> socket.socket:
    client = socket.socket(socket.AF_UNIX)
    while client.connect_ex("web.sock"):
        time.sleep(0.05)
    client.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
    return client


def be_clients() -> None:
    clients = [request("/checkout"), request("/restock")]
    while not Path("inside").exists():
        time.sleep(0.05)
    clients += [request("/browse"), request("/browse")]
    print("ready", flush=True)
    time.sleep(3600)


if __name__ == "__main__":
    if not os.fork():
        if not os.fork():
            be_clients()
        sys.exit()
    os.wait()
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.execv("/usr/bin/gunicorn", [
        "gunicorn", "--threads", "8", "--worker-tmp-dir", ".", "--bind", "unix:web.sock",
        "--pythonpath", str(Path(__file__).parent), "gunicorn_shop"])
