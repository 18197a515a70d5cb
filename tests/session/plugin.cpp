// The shared object that plugin.hpp loads.
// lint flags: -Itests/fake/cpu
#include "fake/session.hpp"
#include "session/kernel.hpp"

extern "C" {

__attribute__((visibility("default"))) void plugin_work() {
  fake::in_op("plugin", [] { fake::run_annotated("p", 7); });
}

__attribute__((visibility("default"))) void plugin_profile(const fake::Work* work,
                                                           fake::Profile* profile) {
  *profile = fake::profile_of(*work);
}

__attribute__((visibility("default"))) void plugin_open(const fake::Options* options) {
  static const fake::Session session(*options);
}

}  // extern "C"
