#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include "shop.h"

TEST_CASE("refunds twice") {
    relock(); // plain
    puts("done");
}
