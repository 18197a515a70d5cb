// The one file of the command that is given the Toolkit's headers, if there are any.
#include <autokernel/detail/analysis/calculator.hpp>
