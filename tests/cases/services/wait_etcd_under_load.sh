# Debian's etcd, while its own benchmark writes to it from many clients.
# needs: etcd-server etcd-client
# run: sh {src}
# verdict: healthy
# leads: none
# frame: main.main etcdmain.startEtcd
# frame: main.main runtime.goexit
# never: not seen here
exec sh "$(dirname "$0")/rest_etcd.sh" load
