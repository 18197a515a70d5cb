// Replaces the Toolkit's header when this folder is on the include path.
#error "autokernel's emulator has no tensor cores: run this kernel on a GPU"
