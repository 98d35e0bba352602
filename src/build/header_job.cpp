#include "build/header_job.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {

MakeStep HeaderJob::maker(Product product, const Prefix& prefix, const std::string& file) const {
    CompileJob filled = job;
    filled.product = product;
    filled.source = file;
    filled.names_own_headers = prefix.names_own_headers;
    return [this, filled](const std::string& work) { return compile_step(tool, settings, filled, work); };
}

Key HeaderJob::key(const Prefix& prefix) const {
    Step step = maker(Product::precompiled_header, prefix, "/prefix")(any_work_folder);
    // A survey records which programs ran, so a header need not be made again for each way of finding them.
    step.command.environment.erase("PATH");
    return key_of(tool, std::move(step), job.folder);
}

HeaderJob HeaderJob::with_only(Defines defines) const {
    HeaderJob reduced = *this;
    reduced.settings.usage.defines = std::move(defines);
    reduced.settings.usage.include_dirs.clear();
    reduced.settings.usage.system_include_dirs.clear();
    return reduced;
}

HeaderJob header_job_for(const std::string& name, const Tool& tool, const Settings& settings, const CompileJob& job,
                         const std::string& root) {
    return {.name = name,
            .tool = tool,
            .settings = settings,
            .job = {.language = job.language,
                    .folder = root,
                    .supplied = job.supplied,
                    .environment = job.environment,
                    .is_last_resort = job.is_last_resort,
                    .first_flags = job.first_flags,
                    .last_flags = job.last_flags}};
}

std::string write_prefix(Cache& cache, const std::string& text) {
    return path_in(cache.tree({{prefix_file_name, text}}), prefix_file_name);
}

} // namespace kbuild
