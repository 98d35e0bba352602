// On a real GPU.
#include "common/older_nvrtc.hpp"

#include "backends/cuda/driver.hpp"

namespace kbuild::test {
namespace {

/// The caller's side: its own context, stream and memory.
class Caller {
public:
    explicit Caller(Session session) : session_(std::move(session)) {
        call("cuCtxCreate", &context_, static_cast<void*>(nullptr), 0, 0U, 0);
        call("cuStreamCreate", &stream, 1U);
    }
    Caller(const Caller&) = delete;
    Caller& operator=(const Caller&) = delete;
    ~Caller() { call("cuCtxDestroy", context_); }

    template <class... Arguments> void call(const std::string& name, Arguments... arguments) const {
        REQUIRE(reinterpret_cast<int (*)(Arguments...)>(session_.driver_function(name))(arguments...) == 0);
    }
    [[nodiscard]] float* floats(const std::vector<float>& values) const {
        float* address = nullptr;
        call("cuMemAlloc", &address, values.size() * sizeof(float));
        call("cuMemcpy", address, values.data(), values.size() * sizeof(float));
        call("cuCtxSynchronize");
        return address;
    }
    [[nodiscard]] std::vector<float> read(const float* address, std::size_t count) const {
        std::vector<float> values(count);
        call("cuStreamSynchronize", stream);
        call("cuMemcpy", values.data(), address, count * sizeof(float));
        return values;
    }

    void* stream = nullptr;

private:
    Session session_;
    void* context_ = nullptr;
};

constexpr const char* kernels = R"(
    __constant__ float bias;
    extern "C" __global__ void number(float* x, float step) {
        const unsigned at = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        x[at] = at * step + bias;
    }
    template <class T, int N> __global__ void scale(T* x) { x[threadIdx.x] *= N; }
    namespace deep { __global__ void far_end(float* x, int last) {
        extern __shared__ float large[];
        large[last] = 5;
        *x = *(volatile float*)&large[last];
    } })";

} // namespace

TEST_CASE("GPU: kernels launch in the caller's context and stream, with their arguments checked") {
    NEED(has_gpu(), "a GPU");
    for (const std::string family : {"nvrtc", "nvcc"}) {
        Sandbox box;
        box.settings = {"compiler.device=" + family};
        const Session session = box.session();
        const Module module = session.load(
            {.kind = Kind::device, .sources = {Source::text("k.cu", kernels)}, .kernels = {"scale<float, 1 + 2>"}});
        const Kernel number = module.kernel("number");
        CHECK_HAS(error_of([&] { static_cast<void>(module.kernel("numbr")); }), "did you mean \"number\"?");
        // One module serves each context in turn.
        for (const float bias : {100.0F, 200.0F}) {
            const Caller caller(session);
            float* x = caller.floats(std::vector<float>(24));
            caller.call("cuMemcpy", module.variable("bias").address, &bias, sizeof bias);
            caller.call("cuCtxSynchronize");
            number.launch({{2, 3, 4}, {1}, 0, caller.stream}, x, 2.0F);
            number.launch({{0}, {1}, 0, caller.stream}, x, 9.0F);
            const Kernel scale = module.kernel("scale<float,1+2>");
            scale.launch({{1}, {24}, 0, caller.stream}, x);
            CHECK(caller.read(x, 24).back() == (bias + 46) * 3);

            module.kernel("deep::far_end").launch({{1}, {1}, 65536, caller.stream}, x, 16383);
            CHECK(caller.read(x, 1).front() == 5);
            CHECK(number.resources().registers > 0);
            CHECK(number.resident_blocks(256) > 0);
            CHECK(number.raw() != nullptr);

            CHECK_HAS(error_of([&] { number.launch({}, x); }), "takes 2 arguments");
            CHECK_HAS(error_of([&] { number.launch({}, x, 2.0); }), "expected: float");
            CHECK_HAS(error_of([&] { number.launch({}, x, 2); }), "4-byte integer");
            CHECK_HAS(error_of([&] { scale.launch({}, reinterpret_cast<double*>(x)); }), "pointer to double");
            CHECK_HAS(error_of([&] { scale.launch({{1}, {1}, 1U << 20U}, x); }), "shared memory");
            CHECK_HAS(error_of([&] { scale.launch({{1}, {4096}}, x); }), "blocks of 4096x1x1");
        }
    }
}

TEST_CASE("GPU: a kernel overlaps the one before it only if its code can wait for that one") {
    NEED(has_gpu() && !toolkit().empty(), "a GPU and a CUDA toolkit");
    NEED(Sandbox().session().current_gpu().capability >= 90, "a GPU that can overlap kernels");
    const Sandbox box;
    Sandbox older;
    use_older_nvrtc(older, "80");
    const Spec spec{.kind = Kind::device, .sources = {Source::text("k.cu", R"(
        extern "C" __global__ void write_late(float* x) {
        #if __CUDA_ARCH__ >= 900
            asm volatile("griddepcontrol.launch_dependents;");
        #endif
            for (const long long start = clock64(); clock64() - start < 100000000;) {}
            *(volatile float*)x = 1;
        }
        extern "C" __global__ void copy_early(float* x) { x[1] = *(volatile float*)x; })")}};
    const Caller caller(box.session());
    const Module native = box.session().load(spec);
    const Kernel write_late = native.kernel("write_late");
    const auto seen_by = [&](const Kernel& copy_early) {
        float* x = caller.floats({0, -1});
        copy_early.launch({.stream = caller.stream}, x); // The first launch may wait while its code is loaded.
        write_late.launch({.stream = caller.stream}, x);
        copy_early.launch({.stream = caller.stream, .overlap_previous = true}, x);
        return caller.read(x, 2).back();
    };
    CHECK(seen_by(older.session().load(spec).kernel("copy_early")) == 1);
    WARN(seen_by(native.kernel("copy_early")) == 0); // The driver may overlap them, but need not.
}

TEST_CASE("GPU: the GPU of another context's stream is found, even while that stream is captured") {
    NEED(has_gpu(), "a GPU");
    const Sandbox box;
    const Caller owner(box.session());
    const Caller other(box.session());
    const auto current_context = [&] {
        void* context = nullptr;
        other.call("cuCtxGetCurrent", &context);
        return context;
    };
    void* const before = current_context();
    void* graph = nullptr;
    owner.call("cuStreamBeginCapture", owner.stream, 0);
    CHECK(Driver().gpu_of(owner.stream).index == 0);
    owner.call("cuStreamEndCapture", owner.stream, &graph);
    owner.call("cuGraphDestroy", graph);
    CHECK(current_context() == before);
}

TEST_CASE("GPU: a shared module with the CUDA runtime, cuBLAS and pthreads is built by the command and called") {
    NEED(has_gpu(), "a GPU");
    const Sandbox box;
    box.write("module.toml", "sources = ['norm.cu']\nlibraries = ['cuda >= 12.0', 'cublas', 'pthreads']\n");
    box.write("norm.cu", R"(
        #include <cublas_v2.h>
        #include <kbuild/export.hpp>
        #include <pthread.h>
        __global__ void fill(float* x) { x[threadIdx.x] = threadIdx.x; }
        struct Job { int n; float result; };
        static void* work(void* argument) {
            Job& job = *static_cast<Job*>(argument);
            float* x;
            cublasHandle_t handle;
            cudaMalloc(&x, job.n * sizeof(float));
            fill<<<1, job.n>>>(x);
            cublasCreate(&handle);
            cublasSdot(handle, job.n, x, 1, x, 1, &job.result);
            cublasDestroy(handle);
            cudaFree(x);
            return nullptr;
        }
        float sum_of_squares(int n) {
            Job job{n, -1};
            pthread_t thread;
            pthread_create(&thread, nullptr, work, &job);
            pthread_join(thread, nullptr);
            return job.result;
        }
        KBUILD_EXPORT(sum_of_squares))");
    CHECK(box.kbuild({"build", "."}).err == "");
    const Session session = box.session();
    for (int round = 0; round < 2; ++round) {
        const Module module = session.load(session.read_spec(box.path()));
        CHECK(module.artifact().cached);
        CHECK(module.function<float(int)>("sum_of_squares")(100) == 328350);
    }
}

TEST_CASE("GPU: doctor runs a kernel, and a fatbin and PTX both load") {
    NEED(has_gpu(), "a GPU");
    Sandbox box;
    const Output doctor = box.kbuild({"doctor", "gpu", "-v"});
    CHECK(doctor.status == 0);
    CHECK_HAS(doctor.out, "ran a kernel");
    const Session session = box.session();
    const Caller caller(session);
    box.write("k.cu", kernels);
    for (const std::string& gpus : {"sm_75," + session.current_gpu().arch, std::string("compute_75")}) {
        box.settings = {"target.gpus=" + gpus};
        CHECK(box.kbuild({"build", "k.cu", "--kind", "device", "-o", "k.out"}).status == 0);
        void* loaded = nullptr;
        void* function = nullptr;
        caller.call("cuModuleLoad", &loaded, box.path("k.out").c_str());
        caller.call("cuModuleGetFunction", &function, loaded, "number");
    }
}

} // namespace kbuild::test
