# yes(1) is in the same state at every turn of its loop, but it writes.
# run: sh {src}
# verdict: healthy
# leads: none
echo ready
exec yes >/dev/null
