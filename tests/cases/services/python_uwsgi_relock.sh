# A request in uWSGI's embedded Python takes a lock that it has already.
# needs: uwsgi-core uwsgi-plugin-python3 curl
# run: sh {src}
# verdict: deadlock
# wait: request mutex request
# lock: request sessions_lock
# frame: request load_session
# frame: request application
set -e
cat >app.py <<'END'
import threading

sessions_lock = threading.Lock()

def load_session():
    open("entered", "w").close()
    with sessions_lock:
        return b"hello"

def application(environ, start_response):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write("request")
    with sessions_lock:
        return [load_session()]
END
uwsgi --plugin python3 --master --die-on-term --enable-threads \
    --http-socket "$PWD/web.sock" --wsgi-file app.py </dev/null &
until curl -qsf --noproxy '*' --unix-socket web.sock http://localhost/; do sleep 0.1; done &
until [ -e entered ]; do sleep 0.1; done
echo ready
wait
