// Wrong on purpose: model/ comes before report/.
#pragma once

#include <autokernel/report/needy.hpp>
