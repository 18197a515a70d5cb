// Stands in for the Toolkit's header, where this folder is on the include path.
#pragma once

#include <autokernel/detail/emulator/language.hpp>
