#pragma once

#include <fmt/format.h>

#include <stdexcept>

// The messages are not formatted, since their arguments need more of the SDK than there is here.
#define TT_THROW(...) throw std::runtime_error(#__VA_ARGS__)
#define TT_FATAL(condition, ...) ((condition) ? void() : TT_THROW(condition))
#define TT_ASSERT(...) void()
