#!/bin/bash
# A make recipe commits under a lock, and git's pre-commit hook runs a make that takes the same one.
# needs: git make
# arch: x86_64
# run: bash {src}
# verdict: deadlock
# wait: inner file_lock outer
# wait: outer child git
# wait: git child sub-make
# wait: sub-make child inner
# cycle: outer git sub-make inner
# lock: inner build.lock

export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_SYSTEM=/dev/null
unset MAKEFLAGS GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
git init -q repo && cd repo || exit
ln -s "$(command -v flock)" outer
ln -s "$(command -v flock)" inner
ln -s "$(command -v make)" sub-make
printf '%s\n' 'release: ; ./outer --close build.lock git -c user.name=x -c user.email=x commit --allow-empty -m x' \
    'check: ; @echo ready && exec ./inner build.lock true' >Makefile
mkdir -p .git/hooks
printf '%s\n' '#!/bin/sh' 'exec ./sub-make -s check' >.git/hooks/pre-commit
chmod +x .git/hooks/pre-commit
exec make -s release
