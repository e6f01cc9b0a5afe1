#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

#include "shop.h"

TEST_CASE("refunds twice") {
    relock(); // plain
    puts("done");
}
