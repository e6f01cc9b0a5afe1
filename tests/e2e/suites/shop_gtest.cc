#include <gtest/gtest.h>

#include "shop.hh"

TEST(Shop, Refunds_twice) { // tail call
    relock();
}

TEST(Shop, Joins) {
    std::thread clerk(relock);
    clerk.join(); // joins
    puts("done");
}

struct Till : testing::Test {};
TEST_F(Till, Opens) {
    relock(); // fixture
    puts("done");
}

// The compiler may merge its body with the one above.
TEST_F(Till, Closes) { relock(); puts("done"); } // twin

struct Safe : testing::Test {
    void SetUp() override {
        relock(); // set-up
        puts("done");
    }
};
TEST_F(Safe, Locks) {}

namespace shop {
namespace {
struct Coins : testing::TestWithParam<int> {};
TEST_P(Coins, Count) {
    relock(); // parameter
    puts("counted");
}
INSTANTIATE_TEST_SUITE_P(Small, Coins, testing::Values(1));
}
}

template <class T> struct Prices : testing::Test {};
TYPED_TEST_SUITE(Prices, testing::Types<long>);
TYPED_TEST(Prices, Add) {
    relock(); // typed
    puts("done");
}

template <class T> struct Taxes : testing::Test {};
TYPED_TEST_SUITE_P(Taxes);
TYPED_TEST_P(Taxes, Round) {
    relock(); // typed pattern
    puts("done");
}
REGISTER_TYPED_TEST_SUITE_P(Taxes, Round);
INSTANTIATE_TYPED_TEST_SUITE_P(Any, Taxes, testing::Types<int>);

TEST(Shop, Sleeps) {
    sleep(1000); // sleeps
    puts("done");
}

TEST(Shop, Computes) {
    for (volatile unsigned long turns = 0;; turns = turns + 1) {}
}
