# PostgreSQL, in which 12 updates wait for a row that an idle transaction has. The script becomes
# the server, which refuses to run as root. SIGQUIT makes it clean up.
# needs: postgresql-15
# run: sh {src}
# shellcheck shell=sh
set -e
PATH=/usr/lib/postgresql/15/bin:$PATH
export PGHOST="$PWD/data" PGUSER=shop PGDATABASE=postgres PGPORT=5432
mkdir data
as=
if [ "$(id -u)" = 0 ]; then
    chown nobody data
    as="setpriv --reuid nobody --regid nogroup --clear-groups"
fi
$as initdb --no-sync --no-locale --auth trust --username shop data >/dev/null

await() {
    until [ "$(psql -XAtc "select count(*) from pg_stat_activity where $2" 2>&1)" = "$1" ]; do
        sleep 0.1
    done
}
session() { { echo "$1"; sleep 3600; } | psql -Xq & }
clients() {
    await 0 false
    psql -Xqc 'create table stock as select 1 as id, 5 as count'
    session 'begin; update stock set count = 4;'
    await 1 "state = 'idle in transaction'"
    for _ in $(seq 12); do session 'update stock set count = count - 1;'; done
    await 12 "wait_event_type = 'Lock'"
    echo ready
}
(clients &)
# shellcheck disable=SC2086
exec $as postgres -D data -k "$PGHOST" -c listen_addresses= -c fsync=off \
    -c dynamic_shared_memory_type=mmap -c deadlock_timeout=10ms
