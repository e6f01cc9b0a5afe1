# Sourced by the scripts that build for aarch64 on another CPU. Sets ARM64_SYSROOT and `cross`.
export ARM64_SYSROOT=${ARM64_SYSROOT:-${XDG_CACHE_HOME:-$HOME/.cache}/hangtrace/arm64}
scripts/install-packages build arm64
tests/bin/arm64-sysroot "$ARM64_SYSROOT"
# shellcheck disable=SC2034
cross=(--toolchain "$PWD/tests/bin/toolchain.cmake")
