// Wrong on purpose, by way of what it includes.
#pragma once

#include <autokernel/device/heavy.hpp>
