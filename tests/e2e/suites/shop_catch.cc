#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>

#include "shop.hh"

TEST_CASE("refunds twice") {
    relock(); // plain
    puts("done");
}
