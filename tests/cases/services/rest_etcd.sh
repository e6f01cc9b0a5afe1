# Debian's etcd, a stripped Go server, at rest after one request.
# needs: etcd-server etcd-client
# run: sh {src}
# verdict: healthy|asleep
# leads: none
# frame: main.main etcdmain.startEtcd
# frame: *(*raftNode).start.func1 runtime.selectgo
# never: stops short
# never: (stripped)
# never: not seen here
set -e
# etcd takes these for the names of sockets in the current folder.
clients=unix://localhost:2379 peers=unix://localhost:2380
(
    until etcdctl --endpoints $clients put key value >/dev/null 2>&1; do sleep 0.1; done
    echo ready
    [ -z "${1:-}" ] || exec etcdctl --endpoints $clients check perf >/dev/null
) &
exec etcd --listen-client-urls $clients --advertise-client-urls $clients --listen-peer-urls $peers \
    --initial-advertise-peer-urls $peers --initial-cluster default=$peers 2>log
