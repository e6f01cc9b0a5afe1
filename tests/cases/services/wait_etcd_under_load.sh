# Debian's etcd, while its own benchmark writes to it from many clients.
# needs: etcd-server etcd-client
# run: sh {src}
# verdict: healthy
# leads: none
# frame: *(*filePipeline).run runtime.goexit
# never: is in no code
# never: cannot read the stack
# never: not seen here
exec sh "$(dirname "$0")/rest_etcd.sh" load
