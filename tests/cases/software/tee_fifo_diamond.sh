#!/bin/bash
# tee feeds one stream to cat twice, but cat reads all of the first copy before any of the second.
# run: bash {src}
# verdict: deadlock
# wait: tee pipe cat
# wait: cat pipe tee
# wait: seq pipe tee
# cycle: tee cat
# lock: tee second.fifo

mkfifo second.fifo
echo ready
seq 1000000 | tee second.fifo | cat - /dev/fd/3 3<second.fifo >/dev/null
