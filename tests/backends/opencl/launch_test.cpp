// Launching OpenCL kernels through the API, on the caller's contexts and queues.
#include "backends/opencl/opencl_box.hpp"

#include "backends/opencl/image.hpp"
#include "backends/opencl/opencl.hpp"
#include "platform/dynamic_library.hpp"

#include <thread>

namespace kbuild::test {
namespace {

TEST_CASE("opencl: arguments are checked against the types behind the typedefs") {
    const std::string text = R"(
        typedef float real;
        typedef real also_real;
        typedef long index;
        typedef struct { int values[70]; char last; } Table;
        typedef struct Opaque Opaque;
        enum Mode { off, on };
        kernel void mixed(global real* out, also_real a, index i, uchar c, float3 v, Table table, enum Mode mode,
                          constant int* given, global Opaque* unused, local real* room) {
            room[0] = a;
            out[0] = room[0] + i + c + v.z + table.values[69] + table.last + mode + given[0] + (unused == 0);
        })";
    struct Table {
        std::array<int, 70> values{};
        char last = 0;
    };
    on_each_opencl_device([&](const Device& device) {
        const OpenclBox box(device);
        const Kernel kernel = box.load_text(text).kernel("mixed");
        OpenclQueue queue(device);
        _cl_mem* out = queue.buffer<float>({0});
        _cl_mem* given = queue.buffer<int>({128});
        const float a = 0.5F;
        const std::int64_t i = 2;
        const unsigned char c = 4;
        const std::array<float, 4> v{0, 0, 8, 0};
        Table table{.last = 32};
        table.values.back() = 16;
        const int mode = 1;
        const std::nullptr_t none = nullptr;
        const LocalMemory room{sizeof(float)};
        const std::vector<Argument> right{
            Argument::of(out),   Argument::of(a),    Argument::of(i),     Argument::of(c),    Argument::of(v),
            Argument::of(table), Argument::of(mode), Argument::of(given), Argument::of(none), Argument::of(room)};
        kernel.launch_with(queue.shape(), right);
        CHECK(queue.read<float>(out, 1).front() == 192.5F);

        const auto refuses = [&](std::size_t index, const auto& wrong) {
            std::vector<Argument> arguments = right;
            arguments[index] = Argument::of(wrong);
            CHECK_HAS(error_of([&] { kernel.launch_with(queue.shape(), arguments); }),
                      "argument " + std::to_string(index + 1) + " of kernel \"mixed\"");
        };
        refuses(0, &a);
        refuses(0, 1.0);
        refuses(0, room);
        refuses(1, 1);
        refuses(1, 1.0);
        refuses(2, 1.0);
        refuses(2, 1);
        refuses(2, out);
        refuses(4, std::array<float, 3>{});
        refuses(5, table.values);
        refuses(6, 1.0F);
        refuses(9, out);
        refuses(9, std::size_t{4});
        CHECK_HAS(error_of([&] { kernel.launch(queue.shape(), out); }), "takes 10 arguments");
    });
}

TEST_CASE("opencl: a later macro does not change a parameter's type") {
    const std::string text = "typedef float real;\nkernel void store(global int* out, real x) { *out = x; }\n"
                             "#define real double\n";
    on_each_opencl_device([&](const Device& device) {
        const Kernel kernel = OpenclBox(device).load_text(text).kernel("store");
        OpenclQueue queue(device);
        _cl_mem* out = queue.buffer<int>({0});
        CHECK_HAS(error_of([&] { kernel.launch(queue.shape(), out, 3.0); }), "expected: float");
        kernel.launch(queue.shape(), out, 3.0F);
        CHECK(queue.read<int>(out, 1).front() == 3);
    });
}

TEST_CASE("opencl: images and samplers are told from buffers and numbers") {
    const std::string text = "kernel void sample(global int* out, read_only image2d_t image, sampler_t sampler) {\n"
                             "    *out = read_imagef(image, sampler, (int2)(0, 0)).y;\n}";
    // From CL/cl.h.
    constexpr opencl::Driver::Bits copy_host_memory = 1U << 5U;
    constexpr std::array<unsigned, 2> four_floats{0x10B5, 0x10DE};
    constexpr unsigned clamp_to_edge = 0x1131;
    constexpr unsigned nearest = 0x1140;
    using Size = std::size_t;
    using MakeImage = _cl_mem*(void*, opencl::Driver::Bits, const unsigned*, Size, Size, Size, void*, int*);
    using MakeSampler = _cl_sampler*(void*, unsigned, unsigned, unsigned, int*);
    on_each_opencl_device([&](const Device& device) {
        const Kernel kernel = OpenclBox(device).load_text(text).kernel("sample");
        OpenclQueue queue(device);
        const DynamicLibrary loader(library_of(reinterpret_cast<void*>(queue.driver.get_platforms)));
        std::array<float, 4> pixel{1, 2, 3, 4};
        _cl_mem* image = loader.function<MakeImage>("clCreateImage2D")(
            queue.context.get(), copy_host_memory, four_floats.data(), 1, 1, 0, pixel.data(), nullptr);
        _cl_sampler* sampler =
            loader.function<MakeSampler>("clCreateSampler")(queue.context.get(), 0, clamp_to_edge, nearest, nullptr);
        const opencl::Object image_owner(image, queue.driver.release_buffer);
        const opencl::Object sampler_owner(sampler, loader.function<int(void*)>("clReleaseSampler"));
        _cl_mem* out = queue.buffer<int>({0});
        const auto error_with = [&](auto... arguments) {
            return error_of([&] { kernel.launch(queue.shape(), arguments...); });
        };
        CHECK_HAS(error_with(out, out, sampler), "is a buffer, and must be an image");
        CHECK_HAS(error_with(image, image, sampler), "must be a buffer");
        CHECK_HAS(error_with(out, nullptr, sampler), "expected: image");
        CHECK_HAS(error_with(out, static_cast<_cl_mem*>(nullptr), sampler), "is null");
        CHECK_HAS(error_with(out, image, std::int64_t{1}), "expected: sampler");
        CHECK_HAS(error_with(out, image, out), "expected: sampler");
        CHECK(error_with(out, image, sampler) == "no error");
        CHECK(queue.read<int>(out, 1).front() == 2);
    });
}

TEST_CASE("opencl: a grid counts groups, in up to three dimensions") {
    const std::string text = R"(
        kernel void shape(global int* out) {
            if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0) {
                out[0] = get_work_dim();
                out[1] = 10 * get_num_groups(0) + get_local_size(0);
                out[2] = 10 * get_num_groups(1) + get_local_size(1);
                out[3] = 10 * get_num_groups(2) + get_local_size(2);
            }
        })";
    on_each_opencl_device([&](const Device& device) {
        const Kernel kernel = OpenclBox(device).load_text(text).kernel("shape");
        OpenclQueue queue(device);
        const auto seen = [&](Dim3 grid, Dim3 block) {
            _cl_mem* out = queue.buffer(std::vector<int>(4));
            kernel.launch(queue.shape(grid, block), out);
            return queue.read<int>(out, 4);
        };
        CHECK(seen({5}, {4}) == std::vector{1, 54, 11, 11});
        CHECK(seen({5, 6, 7}, {4, 3, 2}) == std::vector{3, 54, 63, 72});
        CHECK(seen({0}, {4}) == std::vector{0, 0, 0, 0});
    });
}

TEST_CASE("opencl: a launch that cannot work says why, and what to do") {
    const std::string text =
        "kernel void free_size(global int* out, local int* room) { room[0] = 1; *out = room[0]; }\n"
        "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void eight(global int* out) {}";
    on_each_opencl_device([&](const Device& device) {
        const Module module = OpenclBox(device).load_text(text);
        const Kernel kernel = module.kernel("free_size");
        OpenclQueue queue(device);
        _cl_mem* out = queue.buffer<int>({0});
        const auto error_with = [&](const Launch& shape, std::size_t local_bytes = 4) {
            return error_of([&] { kernel.launch(shape, out, LocalMemory{local_bytes}); });
        };
        CHECK_HAS(error_with({}), "help: pass a cl_command_queue");
        CHECK_HAS(error_with({.shared_bytes = 4, .stream = queue.get()}), "kbuild::LocalMemory");
        CHECK_HAS(error_with(queue.shape({1}, {1U << 20U})), "help: use groups of at most");
        CHECK_HAS(error_with(queue.shape({1}, {0})), "cannot run in groups of 0x1x1");
        CHECK_HAS(error_with(queue.shape(), std::size_t{1} << 40U), "bytes of local memory");
        CHECK_HAS(error_of([&] { module.kernel("eight").launch(queue.shape({1}, {4}), out); }),
                  "reqd_work_group_size is 8x1x1");
        CHECK_HAS(error_of([&] { static_cast<void>(module.kernel("eihgt")); }), "eight");
        CHECK(error_with(queue.shape()) == "no error");
        CHECK(queue.read<int>(out, 1).front() == 1);
    });
}

TEST_CASE("opencl: a kernel keeps its name where PoCL renames it") {
    on_each_opencl_device([](const Device& device) {
        if (contains(device.name, "PoCL")) {
            const Module module = OpenclBox(device).load_text("kernel void dot(global int* out) {}");
            CHECK(module.kernel("dot").raw(OpenclQueue(device).get()) != nullptr);
        }
    });
}

TEST_CASE("opencl: code for another device is refused before the driver sees it") {
    on_each_opencl_device([](const Device& device) {
        const OpenclBox box(device);
        Artifact artifact = box.load_text(storing("1")).artifact();
        opencl::Image image = opencl::read_image(artifact.path);
        image.arch = "another device";
        artifact.path = box.write("other.bin", opencl::image_bytes(image));
        const auto code = make_opencl_backend()->load(artifact);
        const OpenclQueue queue(device);
        const std::string error =
            error_of([&] { code->kernel({.symbol = "value"}, "value")->launch(queue.shape(), {}); });
        CHECK_HAS(error, "built for: another device");
        CHECK_HAS(error, "session.device_of(\"opencl\", queue)");
    });
}

TEST_CASE("opencl: one kernel serves many threads and several contexts") {
    on_each_opencl_device([](const Device& device) {
        const Kernel add =
            OpenclBox(device).load_text("kernel void add(global int* sum, int term) { *sum += term; }").kernel("add");
        constexpr int launches = 2000;
        std::array queues{OpenclQueue(device), OpenclQueue(device)};
        std::array<_cl_mem*, 6> sums{};
        for (std::size_t index = 0; index < sums.size(); ++index) {
            sums[index] = queues[index % 2].buffer<int>({0});
        }
        {
            std::vector<std::jthread> threads;
            threads.reserve(sums.size());
            for (std::size_t index = 0; index < sums.size(); ++index) {
                threads.emplace_back([&, index] {
                    for (int launch = 0; launch < launches; ++launch) {
                        add.launch(queues[index % 2].shape(), sums[index], static_cast<int>(index + 1));
                    }
                });
            }
        }
        for (std::size_t index = 0; index < sums.size(); ++index) {
            CHECK(queues[index % 2].read<int>(sums[index], 1).front() == launches * static_cast<int>(index + 1));
        }
        CHECK(add.raw(queues[0].get()) != add.raw(queues[1].get()));
        CHECK(add.resources(queues[0].get()).max_threads >= 1);
    });
}

TEST_CASE("opencl: a queue names its device, also through a sub-device") {
    on_each_opencl_device([](const Device& device) {
        const OpenclBox box(device);
        const Session session = box.session();
        CHECK(session.device_of("opencl", OpenclQueue(device).get()).id() == device.id());

        const DynamicLibrary loader("libOpenCL.so.1");
        const std::array<std::intptr_t, 4> one_compute_unit{0x1087, 1, 0, 0};
        const auto divide =
            loader.function<int(void*, const std::intptr_t*, unsigned, void**, unsigned*)>("clCreateSubDevices");
        void* part = nullptr;
        const int status = divide(opencl_list().handle_of(device), one_compute_unit.data(), 1, &part, nullptr);
        if (status != 0) {
            CHECK_LACKS(device.name, "PoCL"); // GPUs often cannot be divided.
            return;
        }
        OpenclQueue queue(part);
        CHECK(session.device_of("opencl", queue.get()).id() == device.id());
        _cl_mem* out = queue.buffer<int>({0});
        box.load_text(storing("3")).kernel("value").launch(queue.shape(), out);
        CHECK(queue.read<int>(out, 1).front() == 3);
    });
}

} // namespace
} // namespace kbuild::test
