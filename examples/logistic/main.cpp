// Fits a logistic regression by gradient ascent, on an OpenCL context and queue of its own.
//
//     c++ -std=c++20 main.cpp $(pkg-config --cflags --libs kbuild) -lOpenCL -o logistic && ./logistic .
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <kbuild/kbuild.hpp>

#include <cstdio>

namespace {

void demand(cl_int status) {
    if (status != CL_SUCCESS) {
        throw std::runtime_error("an OpenCL call failed with status " + std::to_string(status));
    }
}

cl_device_id first_device() {
    std::array<cl_platform_id, 16> platforms{};
    cl_uint count = 0;
    demand(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
    for (cl_uint index = 0; index < count && index < platforms.size(); ++index) {
        cl_device_id device = nullptr;
        if (clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS) {
            return device;
        }
    }
    throw std::runtime_error("there is no OpenCL device");
}

template <class T> cl_mem buffer_of(cl_context context, std::vector<T> values) {
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, values.size() * sizeof(T), values.data(), &status);
    demand(status);
    return buffer;
}

} // namespace

int main(int count, char** words) try {
    cl_device_id device = first_device();
    cl_int status = CL_SUCCESS;
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status);
    demand(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    demand(status);

    const kbuild::Session session;
    const kbuild::Spec spec = session.read_spec(count > 1 ? words[1] : ".");
    const kbuild::Module module = session.load_for(spec, session.device_of("opencl", queue));
    const kbuild::Kernel row_terms = module.kernel("row_terms");
    const kbuild::Kernel totals = module.kernel("totals");

    // One in four succeeds where x is 0, and three in four where it is 1. So alpha is -log 3, and beta is 2 log 3.
    const int rows = 8;
    const int columns = 1;
    cl_mem x = buffer_of<double>(context, {0, 0, 0, 0, 1, 1, 1, 1});
    cl_mem y = buffer_of<int>(context, {1, 0, 0, 0, 1, 1, 1, 0});
    cl_mem beta_buffer = buffer_of(context, std::vector<double>(columns));
    cl_mem densities = buffer_of(context, std::vector<double>(rows));
    cl_mem slopes = buffer_of(context, std::vector<double>(rows));
    cl_mem result_buffer = buffer_of(context, std::vector<double>(columns + 2));

    const unsigned group = 64;
    double alpha = 0;
    double beta = 0;
    std::array<double, columns + 2> result{};
    for (int step = 0; step < 200; ++step) {
        demand(clEnqueueWriteBuffer(queue, beta_buffer, CL_TRUE, 0, sizeof beta, &beta, 0, nullptr, nullptr));
        row_terms.launch({.grid = {1}, .block = {group}, .stream = queue}, rows, columns, x, y, alpha, beta_buffer,
                         densities, slopes);
        totals.launch({.grid = {columns + 2}, .block = {group}, .stream = queue}, rows, x, densities, slopes,
                      result_buffer, kbuild::LocalMemory{group * sizeof(double)});
        demand(clEnqueueReadBuffer(queue, result_buffer, CL_TRUE, 0, sizeof result, &result, 0, nullptr, nullptr));
        alpha += 0.5 * result[1];
        beta += 0.5 * result[2];
    }
    std::printf("alpha %.4f, beta %.4f, log density %.4f\n", alpha, beta, result[0]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
