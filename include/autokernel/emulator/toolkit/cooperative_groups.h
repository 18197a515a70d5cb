// Stands in for the Toolkit's header, where this folder is on the include path.
#error "autokernel's emulator has no cooperative groups, and no grid-wide sync: use __syncthreads"
