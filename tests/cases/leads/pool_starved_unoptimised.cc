// The starved pool of a live server, without optimisation or symbols.
// compilers: gcc clang
// build: {cxx} -std=c++20 -O0 -s -pthread {src} -o {exe}
// verdict: stalled
// culprit: request*
// idle: disk*

#include "pool_starved_in_live_server.cc"
