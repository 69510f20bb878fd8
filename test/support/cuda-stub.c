/*
 * Stands in for NVIDIA's libraries, so that the real CUDA provider can load, place a graph and copy its tensors.
 * No kernel runs, so every result is wrong. cuda.ts adds a function that only reports success for every other import.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GIB ((size_t)1 << 30)

/* A large tensor is not copied, so that what a GPU would hold does not count as the host's memory. */
#define LARGEST_COPY ((size_t)1 << 20)

/* The start of CUDA 13's cudaDeviceProp. */
struct properties {
  char name[256], identity[32];
  size_t memory, shared_memory;
  int registers, warp;
  size_t pitch;
  int threads, block[3], grid[3];
  size_t constant_memory;
  int major, minor;
  size_t alignments[2];
  int processors;
};
#define PROPERTIES_SIZE 1008

int cudaGetDeviceProperties(struct properties *found, int device) {
  memset(found, 0, PROPERTIES_SIZE);
  *found = (struct properties){"Stub", "", 24 * GIB, 49152, 65536, 32, 0, 1024, {1024, 1024, 64},
                               {2147483647, 65535, 65535}, 65536, 8, 0, {0, 0}, 108};
  return 0;
}

/* STUB_CUDA_ERROR is the code that the first call fails with. */
int cudaSetDevice(int device) { return getenv("STUB_CUDA_ERROR") ? atoi(getenv("STUB_CUDA_ERROR")) : 0; }
int cudaGetDevice(int *device) { return *device = 0; }
int cudaGetDeviceCount(int *count) { return *count = 1, 0; }
int cudaMemGetInfo(size_t *free, size_t *total) { return *free = *total = 24 * GIB, 0; }
int cudaRuntimeGetVersion(int *version) { return *version = 13000, 0; }
int cudaDriverGetVersion(int *version) { return *version = 13000, 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0; }
const char *cudaGetErrorString(int code) { return "the stub's error"; }
const char *cudaGetErrorName(int code) { return "stubError"; }

/* STUB_CUDA_LOG names a file that gets the size of each allocation on the device. */
int cudaMalloc(void **memory, size_t size) {
  FILE *log = getenv("STUB_CUDA_LOG") ? fopen(getenv("STUB_CUDA_LOG"), "a") : NULL;
  if (log) fprintf(log, "%zu\n", size), fclose(log);
  return (*memory = calloc(size, 1)) ? 0 : 2;
}
int cudaMallocHost(void **memory, size_t size) { return (*memory = calloc(size, 1)) ? 0 : 2; }
int cudaFree(void *memory) { return free(memory), 0; }
int cudaFreeHost(void *memory) { return free(memory), 0; }
int cudaMemcpy(void *to, const void *from, size_t size) {
  if (size <= LARGEST_COPY) memcpy(to, from, size);
  return 0;
}
int cudaMemcpyAsync(void *to, const void *from, size_t size) { return cudaMemcpy(to, from, size); }

static int handle;
#define GIVES_HANDLE(name) int name(void **made) { return *made = &handle, 0; }
GIVES_HANDLE(cudaStreamCreate)
GIVES_HANDLE(cudaStreamCreateWithFlags)
GIVES_HANDLE(cudaEventCreate)
GIVES_HANDLE(cudaEventCreateWithFlags)
GIVES_HANDLE(cublasCreate_v2)
GIVES_HANDLE(cublasLtCreate)
