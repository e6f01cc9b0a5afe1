#!/bin/bash
# bash reads an answer from sort, which gives none before its input ends.
# run: bash {src}
# verdict: deadlock
# wait: bash pipe sort
# wait: sort pipe bash
# cycle: bash sort

coproc SORT { exec sort; }
echo pear >&"${SORT[1]}"
echo ready
read -r _ <&"${SORT[0]}"
