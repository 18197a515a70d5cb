// Replaces the Toolkit's header when this folder is on the include path.
#pragma once

#include <autokernel/detail/emulator/language.hpp>
