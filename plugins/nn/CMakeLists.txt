opdock_add_plugin(nn SCHEMA nn.json SOURCES activations.hpp
  cpu/adamw.cpp cpu/norms.cpp cpu/rope.cpp cpu/softmax.cpp
  cuda/adamw.cu cuda/norms.cu cuda/rope.cu cuda/softmax.cu
  ascend/kernels.cpp)
opdock_ship_plugin(nn)
