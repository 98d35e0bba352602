// Times an OpenCL module in a new process: `opencl_load MODULE DEVICE`, where DEVICE is a part of the device's name.
// It makes a context first. It prints the seconds from making a Session until the module is loaded, until the driver
// has its kernel `row_terms` ready in that context, and until its first run has ended. Then it prints the result.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <kbuild/kbuild.hpp>

#include <chrono>
#include <cstdio>

namespace {

cl_device_id find_device(const std::string& part) {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    clGetPlatformIDs(platforms.size(), platforms.data(), &count);
    for (cl_uint index = 0; index < count && index < platforms.size(); ++index) {
        cl_device_id device = nullptr;
        std::array<char, 256> name{};
        if (clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS &&
            clGetDeviceInfo(device, CL_DEVICE_NAME, name.size(), name.data(), nullptr) == CL_SUCCESS &&
            std::string(name.data()).find(part) != std::string::npos) {
            return device;
        }
    }
    throw std::runtime_error("no platform's first device has that name");
}

} // namespace

int main(int /*count*/, char** words) {
    cl_device_id device = find_device(words[2]);
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
    const auto buffer = [&](auto value) {
        return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, nullptr);
    };
    cl_mem x = buffer(2.0);
    cl_mem y = buffer(1);
    cl_mem beta = buffer(0.25);
    cl_mem density = buffer(0.0);
    cl_mem slope = buffer(0.0);

    const auto start = std::chrono::steady_clock::now();
    const auto seconds = [&] {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    const kbuild::Session session;
    const kbuild::Module module = session.load_for(session.read_spec(words[1]), session.device_of("opencl", queue));
    const kbuild::Kernel kernel = module.kernel("row_terms");
    const double loaded = seconds();
    static_cast<void>(kernel.raw(queue));
    const double ready = seconds();

    kernel.launch({.stream = queue}, 1, 1, x, y, 0.5, beta, density, slope);
    double result = 0;
    clEnqueueReadBuffer(queue, density, CL_TRUE, 0, sizeof result, &result, 0, nullptr, nullptr);
    std::printf("%.9f %.9f %.9f %.17g\n", loaded, ready, seconds(), result);
}
