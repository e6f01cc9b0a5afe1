#!/bin/bash
# A script that runs under flock(1) calls flock on the same file. The inner one inherits the outer
# one's locked descriptor, so either could drop the lock.
# run: bash {src}
# verdict: deadlock
# wait: outer child inner
# wait: inner file_lock outer,inner
# cycle: outer inner
# lock: inner deploy.lock

ln -sf "$(command -v flock)" outer
ln -sf "$(command -v flock)" inner
echo ready
exec ./outer deploy.lock ./inner deploy.lock true
