// Wrong on purpose: every kernel would pay for these.
#pragma once

#include <cupti.h>
#include <fmt/format.h>
