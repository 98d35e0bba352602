#include "backends/opencl/driver.hpp"

#include "platform/dynamic_library.hpp"
#include "platform/host.hpp"

namespace kbuild::opencl {
namespace {

std::string loader_name() {
    if (host::os() == "windows") {
        return "OpenCL.dll";
    }
    if (host::os() == "macos") {
        return "/System/Library/Frameworks/OpenCL.framework/OpenCL";
    }
    return "libOpenCL.so.1";
}

std::string help_for_loader() {
    if (host::os() == "linux") {
        return "install an OpenCL loader and a driver, such as ocl-icd-libopencl1 and pocl-opencl-icd";
    }
    return "install the OpenCL driver of the device's maker";
}

} // namespace

Driver::Driver() {
    DynamicLibrary library(loader_name());
    if (!library) {
        throw Error(Fault::failure, "no OpenCL loader: " + loader_name() + " cannot be opened", help_for_loader());
    }
    const auto find = [&]<class Signature>(Signature*& function, const std::string& name) {
        function = library.function<Signature>(name);
        if (function == nullptr) {
            throw Error(Fault::failure, loader_name() + " lacks " + name + ", and kbuild needs OpenCL 1.2",
                        help_for_loader());
        }
    };
    find(get_platforms, "clGetPlatformIDs");
    find(get_devices, "clGetDeviceIDs");
    find(platform_info, "clGetPlatformInfo");
    find(device_info, "clGetDeviceInfo");
    find(queue_info, "clGetCommandQueueInfo");
    find(memory_info, "clGetMemObjectInfo");
    find(program_info, "clGetProgramInfo");
    find(build_info, "clGetProgramBuildInfo");
    find(kernel_info, "clGetKernelInfo");
    find(parameter_info, "clGetKernelArgInfo");
    find(group_info, "clGetKernelWorkGroupInfo");
    find(create_context, "clCreateContext");
    find(create_queue, "clCreateCommandQueue");
    find(create_buffer, "clCreateBuffer");
    find(create_sub_buffer, "clCreateSubBuffer");
    find(create_from_source, "clCreateProgramWithSource");
    find(create_from_binary, "clCreateProgramWithBinary");
    find(create_kernel, "clCreateKernel");
    find(release_context, "clReleaseContext");
    find(release_queue, "clReleaseCommandQueue");
    find(release_buffer, "clReleaseMemObject");
    find(release_program, "clReleaseProgram");
    find(release_kernel, "clReleaseKernel");
    find(build, "clBuildProgram");
    find(set_argument, "clSetKernelArg");
    find(enqueue, "clEnqueueNDRangeKernel");
    find(read, "clEnqueueReadBuffer");
    find(write, "clEnqueueWriteBuffer");
    find(fill, "clEnqueueFillBuffer");
    find(finish, "clFinish");
    // Drivers leave threads running in their code.
    library.keep();
}

Object Driver::make_context(void* device) const {
    int status = success;
    Object context(create_context(nullptr, 1, &device, nullptr, nullptr, &status), release_context);
    demand(status, "making an OpenCL context");
    return context;
}

Object Driver::make_kernel(void* program, const std::string& name) const {
    int status = success;
    Object kernel(create_kernel(program, name.c_str(), &status), release_kernel);
    demand(status, "finding kernel " + in_quotes(name));
    return kernel;
}

std::string status_name(int status) {
    static const std::map<int, std::string> names{
        {-1, "DEVICE_NOT_FOUND"},
        {-2, "DEVICE_NOT_AVAILABLE"},
        {-3, "COMPILER_NOT_AVAILABLE"},
        {-4, "MEM_OBJECT_ALLOCATION_FAILURE"},
        {-5, "OUT_OF_RESOURCES"},
        {-6, "OUT_OF_HOST_MEMORY"},
        {-11, "BUILD_PROGRAM_FAILURE"},
        {-13, "MISALIGNED_SUB_BUFFER_OFFSET"},
        {-14, "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"},
        {-19, "KERNEL_ARG_INFO_NOT_AVAILABLE"},
        {-30, "INVALID_VALUE"},
        {-33, "INVALID_DEVICE"},
        {-34, "INVALID_CONTEXT"},
        {-36, "INVALID_COMMAND_QUEUE"},
        {-38, "INVALID_MEM_OBJECT"},
        {-41, "INVALID_SAMPLER"},
        {-42, "INVALID_BINARY"},
        {-43, "INVALID_BUILD_OPTIONS"},
        {-44, "INVALID_PROGRAM"},
        {-45, "INVALID_PROGRAM_EXECUTABLE"},
        {-46, "INVALID_KERNEL_NAME"},
        {-50, "INVALID_ARG_VALUE"},
        {-51, "INVALID_ARG_SIZE"},
        {-52, "INVALID_KERNEL_ARGS"},
        {-54, "INVALID_WORK_GROUP_SIZE"},
        {-55, "INVALID_WORK_ITEM_SIZE"},
        {-59, "INVALID_OPERATION"},
        {-61, "INVALID_BUFFER_SIZE"},
        {-63, "INVALID_GLOBAL_WORK_SIZE"},
    };
    const auto found = names.find(status);
    if (found == names.end()) {
        return "OpenCL status " + std::to_string(status);
    }
    return "CL_" + found->second;
}

void demand(int status, std::string_view action) {
    if (status != success) {
        throw Error(Fault::failure, std::string(action) + " failed: " + status_name(status));
    }
}

} // namespace kbuild::opencl
