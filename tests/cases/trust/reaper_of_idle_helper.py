# An idle server keeps a helper that waits for its orders, and a thread to reap it.
# needs: python3
# run: python3 {src}
# verdict: asleep|healthy
# leads: none

import socket
import subprocess
import threading

helper = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
threading.Thread(target=helper.wait).start()
listener = socket.socket(socket.AF_UNIX)
listener.bind("socket")
listener.listen()
print("ready", flush=True)
listener.accept()
