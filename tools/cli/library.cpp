// Compiles the text report and the naming rules for the whole command. It must not include
// profile.hpp, or the command would act on AUTOKERNEL_PROFILE itself.
#define AUTOKERNEL_IMPLEMENTATION
#include <autokernel/names/shortener.hpp>
#include <autokernel/report/text.hpp>
