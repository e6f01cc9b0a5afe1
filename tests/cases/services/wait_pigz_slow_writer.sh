# pigz unpacks a download that has paused. Its reading thread keeps a lock while it waits for more.
# needs: pigz
# run: sh {src}
# verdict: healthy|asleep
# says: the writer is due to run again
set -e
exec 3>&1
head -c 1000000 /dev/urandom | gzip -1 >archive.gz
{
    head -c 500000 archive.gz
    echo ready >&3
    sleep 120
} | pigz -d >unpacked
