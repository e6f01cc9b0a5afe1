# pigz unpacks a download that has paused. Its reading thread keeps a lock while it waits for more.
# needs: pigz
# run: sh {src}
# verdict: healthy|asleep
# says: the writer is due to run again
set -e
exec 3>&1
# Text unpacks to several buffers, so the main thread sleeps on its output and the reader can run.
seq 600000 | gzip -1 >archive.gz

send_buffer() { dd bs=32768 count=1 status=none; }

# The main thread waits for the lock only if the reader got it first. If not, it waits on a
# condition, and another buffer makes the two race again.
pause_under_lock() {
    while sleep 0.05; do
        pigz=/proc/$(cat pid)
        grep -q '^[0-9]* 0x0 0x[0-9a-f]* 0x8000 ' "$pigz"/task/*/syscall || continue
        read -r _ _ operation value _ <"$pigz/syscall"
        case "$operation $value" in
        "0x80 0x2") return ;;
        0x189*) send_buffer ;;
        esac
    done
}

{
    for _ in 1 2 3 4; do send_buffer; done
    pause_under_lock
    echo ready >&3
    sleep 120
} <archive.gz | sh -c 'echo $$ >pid; exec pigz -d' >unpacked
