#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "shop.hh"

TEST_CASE("refunds twice") {
    relock(); // plain
    puts("done");
}
