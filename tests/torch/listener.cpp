// An extension only has to include this header. The tests load several copies of this file.
#include <autokernel/torch.hpp>
