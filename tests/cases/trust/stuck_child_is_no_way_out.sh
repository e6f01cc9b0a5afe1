# bash waits for an answer that cannot come. It catches SIGCHLD and has a second child, but that one
# waits for bash too.
# run: bash {src}
# verdict: deadlock
# cycle: bash sort
exec > >(exec cat)
coproc SORT { exec sort; }
echo ready
read -r _ <&"${SORT[0]}"
