// A kernel takes the arguments of its Rust twin, with a length in words after each buffer.
typedef unsigned U;
#define KERNEL extern "C" __global__ void
#define IN(T, name) const T* __restrict__ name, U name##_len
#define OUT(T, name) T* __restrict__ name, U name##_len
#define GX (blockIdx.x * blockDim.x + threadIdx.x)
#define GY (blockIdx.y * blockDim.y + threadIdx.y)
#define GZ (blockIdx.z * blockDim.z + threadIdx.z)

