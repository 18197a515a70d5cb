// Wrong on purpose: it counts on someone else to include <string>.
#pragma once

std::string title();
