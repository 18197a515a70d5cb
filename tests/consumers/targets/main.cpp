// A program that includes nothing of autokernel.
bool run_kernels();

int main() { return run_kernels() ? 0 : 1; }
