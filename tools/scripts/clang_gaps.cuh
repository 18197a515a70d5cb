// What nvcc declares and clang's CUDA headers do not. Only the linter reads this.
#pragma once

template <class T>
__attribute__((device)) T __ldca(const T* address);
template <class T>
__attribute__((device)) void __stcs(T* address, T value);
