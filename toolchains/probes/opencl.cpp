// For `kbuild doctor`: runs a kernel on each OpenCL device, and prints tab-separated lines.
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#ifdef __APPLE__
#include <OpenCL/cl.h>
#else
#include <CL/cl.h>
#endif
#include <kbuild/export.hpp>

#include <stdio.h>

namespace {

/// Returns the step that failed. The process is about to end, so nothing is released.
const char* try_device(cl_device_id device, cl_int& status) {
    constexpr size_t count = 256;
    const char* source = "kernel void square(global int* x) { int i = get_global_id(0); x[i] = i * i; }";
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    cl_command_queue queue = nullptr;
    cl_mem buffer = nullptr;
    if (status == 0) {
        queue = clCreateCommandQueue(context, device, 0, &status);
    }
    if (status == 0) {
        buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, count * sizeof(cl_int), nullptr, &status);
    }
    if (status != 0) {
        return "opening it";
    }
    cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, &status);
    cl_kernel kernel = nullptr;
    if (status == 0) {
        status = clBuildProgram(program, 1, &device, "", nullptr, nullptr);
    }
    if (status == 0) {
        kernel = clCreateKernel(program, "square", &status);
    }
    if (status != 0) {
        return "compiling a kernel";
    }
    cl_int squares[count] = {};
    status = clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer));
    if (status == 0) {
        status = clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr);
    }
    if (status == 0) {
        status = clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof squares, squares, 0, nullptr, nullptr);
    }
    for (size_t index = 0; index < count; ++index) {
        if (squares[index] != static_cast<cl_int>(index * index)) {
            return status == 0 ? "checking a kernel's results" : "running a kernel";
        }
    }
    return nullptr;
}

} // namespace

extern "C" KBUILD_VISIBLE int kbuild_probe() {
    constexpr cl_uint most = 64;
    cl_platform_id platforms[most];
    cl_uint platform_count = 0;
    clGetPlatformIDs(most, platforms, &platform_count);
    for (cl_uint platform = 0; platform < platform_count && platform < most; ++platform) {
        char platform_name[256] = "unnamed";
        cl_device_id devices[most];
        cl_uint device_count = 0;
        clGetPlatformInfo(platforms[platform], CL_PLATFORM_NAME, sizeof platform_name, platform_name, nullptr);
        if (clGetDeviceIDs(platforms[platform], CL_DEVICE_TYPE_ALL, most, devices, &device_count) != 0) {
            printf("device\t%u\t%s\nresult\tfailed\t%s has no device\n", platform, platform_name, platform_name);
            continue;
        }
        for (cl_uint device = 0; device < device_count && device < most; ++device) {
            char name[256] = "unnamed";
            clGetDeviceInfo(devices[device], CL_DEVICE_NAME, sizeof name, name, nullptr);
            printf("device\t%u:%u\t%s on %s\n", platform, device, name, platform_name);
            cl_int status = 0;
            if (const char* step = try_device(devices[device], status)) {
                printf("result\tfailed\t%s on %s: %s failed (status %d)\n", name, platform_name, step, status);
            } else {
                printf("result\tok\t%s on %s\n", name, platform_name);
            }
        }
    }
    return 0;
}
