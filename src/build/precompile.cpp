#include "build/precompile.hpp"

#include "support/serial.hpp"

#include "toolchains/toolchains.hpp"

namespace kbuild {
namespace {

/// With less text than this, loading a precompiled header is no quicker than parsing.
constexpr std::uint64_t worthwhile_bytes = 400'000;
/// Making one costs about two compiles, which a first build of a few sources would not win back.
constexpr std::size_t worthwhile_units = 6;

bool is_worthwhile(const Strings& files, const World& world) {
    std::uint64_t bytes = 0;
    for (auto path = files.begin(); path != files.end() && bytes < worthwhile_bytes; ++path) {
        bytes += stamp_of(world.locate(*path)).size;
    }
    return bytes >= worthwhile_bytes;
}

std::size_t count_of(std::string_view text, std::string_view part) {
    std::size_t count = 0;
    for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
        ++count;
    }
    return count;
}

/// Clang does not save the macros that were pushed, and preprocessed text does not show them.
bool may_leave_macro_pushed(const Strings& files, const World& world) {
    std::size_t pushes = 0;
    std::size_t pops = 0;
    for (const std::string& path : files) {
        const std::string text = try_read(world.locate(path)).value_or("");
        pushes += count_of(text, "push_macro");
        pops += count_of(text, "pop_macro");
    }
    return pushes > pops;
}

} // namespace

void Precompiler::read_lines(Observer& observer) {
    const Source& source = compiler_.unit.source;
    const std::string& root = compiler_.builder.world.root;
    // A header beside the source is named by an absolute path, which debug information would show.
    const bool can_name_by_path = compiler_.tool.compiler->traits().precompiles_by_path &&
                                  !compiler_.plan.settings.debug && root.find_first_of("\"=\\") == std::string::npos &&
                                  is_plain(source.name.substr(0, 1), "./");
    std::string text;
    if (source.content) {
        text = *source.content;
    } else {
        text = observer.text(source.name).value_or("");
    }
    for (const Include& include : leading_includes(text)) {
        const std::string beside = path_in(parent_of(source.name), include.name);
        if (!include.quoted || source.content || !observer.is_file(beside)) {
            lines_.push_back({include, ""});
        } else if (can_name_by_path) {
            lines_.push_back({include, beside});
        } else {
            break;
        }
    }
}

Strings Precompiler::include_lines(std::size_t count) const {
    Strings texts;
    for (const Line& line : std::span(lines_).first(count)) {
        std::string name = line.include.name;
        if (!line.beside.empty()) {
            name = path_in(own_header_prefix(compiler_.builder.world.root), line.beside);
        }
        if (line.include.quoted) {
            texts.push_back("#include " + in_quotes(name));
        } else {
            texts.push_back("#include <" + name + ">");
        }
    }
    return texts;
}

MakeStep Precompiler::maker(Product product, const std::string& file) const {
    CompileJob job = compiler_.job;
    job.product = product;
    job.source = file;
    job.folder = compiler_.builder.world.root;
    job.kernels.clear();
    return [this, job](const std::string& work) { return compiler_.step_for(job, work); };
}

std::string Precompiler::write_prefix(const std::string& text) const {
    return path_in(compiler_.builder.cache.tree({{prefix_file_name, text}}), prefix_file_name);
}

std::size_t Precompiler::survey(std::size_t count, Observer& observer) const {
    while (count > 0 && compiler_.tool.compiler->traits().rereads_prefix) {
        const std::string file = write_prefix(prefix_survey_text(include_lines(count)));
        const StepRun run(compiler_.builder, compiler_.tool, maker(Product::prefix_survey, file));
        if (!run.succeeded()) {
            count /= 2; // A header may refuse to be included twice.
            continue;
        }
        const Strings files = compiler_.record(run, observer);
        if (!is_worthwhile(files, observer.world()) || may_leave_macro_pushed(files, observer.world())) {
            return 0;
        }
        std::size_t safe = run.report.precompilable_lines;
        if (safe == count) {
            safe = survey_initializers(count, observer);
        }
        if (safe == count) {
            break;
        }
        // What is left must be surveyed again, since it may rely on a later line.
        count = safe;
    }
    return count;
}

std::size_t Precompiler::survey_initializers(std::size_t count, Observer& observer) const {
    if (!maker(Product::initializer_survey, "/prefix")(any_work_folder).declined.empty()) {
        return count;
    }
    const std::string file = write_prefix(initializer_survey_text(include_lines(count)));
    const StepRun run(compiler_.builder, compiler_.tool, maker(Product::initializer_survey, file));
    if (!run.succeeded()) {
        return 0;
    }
    compiler_.record(run, observer);
    return std::min(count, run.report.precompilable_lines);
}

/// A result with no file says that these includes cannot be precompiled.
CachedValue Precompiler::make(std::size_t count, Observer& observer) const {
    const Builder& builder = compiler_.builder;
    Observer surveyed(builder.world);
    count = survey(count, surveyed);
    if (count == 0) {
        observer.absorb(surveyed.evidence());
        return {};
    }
    builder.events.progress("precompiling the headers of " + compiler_.unit.source.name);
    const std::string file =
        write_prefix(join(include_lines(count), "\n") + "\ntypedef int kbuild_end_of_precompiled_header;\n");
    const StepRun run(builder, compiler_.tool, maker(Product::precompiled_header, file));
    if (!run.succeeded()) {
        observer.unrepeatable("it failed");
        return {};
    }
    const Strings files = compiler_.record(run, observer);
    observer.absorb(surveyed.evidence());
    // A warning would name the wrong includer, and would not come again with each source.
    if (!run.report.text.empty() || !is_worthwhile(files, builder.world)) {
        return {};
    }
    const bool names_one =
        std::ranges::any_of(std::span(lines_).first(count), [](const Line& line) { return !line.beside.empty(); });
    const bool holds_own_headers = names_one || !std::ranges::all_of(files, is_absolute);
    return {to_bytes(holds_own_headers), run.publish(observer)};
}

/// Gives nothing if the header does not exist and is not yet worth making.
std::optional<CacheEntry> Precompiler::find_or_make(const SeenIncludes& seen) const {
    const Builder& builder = compiler_.builder;
    const ActionId id = Key("precompiled").add(id_).add(std::to_string(seen.lines)).id();
    if (std::optional<CacheEntry> header = builder.cache.find(id, builder.world)) {
        return header;
    }
    const bool is_first_build = seen.time > builder.steps.request_start();
    if (is_first_build && compiler_.waiting < worthwhile_units) {
        return std::nullopt;
    }
    return builder.cache.remember(id, builder.world, [&](Observer& own) { return make(seen.lines, own); });
}

std::optional<Precompiled> Precompiler::obtain(Observer& observer) {
    const Builder& builder = compiler_.builder;
    if (!compiler_.plan.precompile || compiler_.tool.compiler->traits().precompiled_suffix.empty()) {
        return std::nullopt;
    }
    read_lines(observer);
    if (lines_.empty()) {
        return std::nullopt;
    }
    Step step = maker(Product::precompiled_header, "/prefix")(any_work_folder);
    if (!step.declined.empty()) {
        lines_.clear();
        return std::nullopt;
    }

    Key key = key_of(compiler_.tool, std::move(step), builder.world.root);
    id_ = key.add(builder.world.root).add(join(include_lines(lines_.size()), "\n")).id();
    seen_record_ = builder.cache.find(id_, builder.world, &changes_);
    if (!seen_record_) {
        return std::nullopt;
    }
    const auto seen = from_bytes<SeenIncludes>(seen_record_->payload);
    if (seen.lines == 0) {
        return std::nullopt;
    }
    std::optional<CacheEntry> header = find_or_make(seen);
    if (!header) {
        return std::nullopt;
    }
    if (header->blob.path.empty() || !header->evidence.unrepeatable.empty()) {
        give_up();
        return std::nullopt;
    }
    return Precompiled{header->blob.path, std::move(header->evidence), from_bytes<bool>(header->payload)};
}

bool Precompiler::is_like_ordinary(const StepRun& run, const Precompiled& header) const {
    if (run.report.precompiled_refused || run.output().signal != 0) {
        return false;
    }
    // Another compiler has the last word on this source, so a second failure would only cost time.
    if (!run.report.handover.empty() && !compiler_.job.is_last_resort) {
        return true;
    }
    // A diagnostic about a header would name other includers, and a pragma that was lost may have silenced it.
    const std::string& source = compiler_.job.source;
    const auto is_in_source = [&](const Location& place) { return place.file == source; };
    const auto is_about_source = [&](const Diagnostic& one) {
        return is_in_source(one.location) && !contains(one.message, "pragma") &&
               std::ranges::all_of(one.context, is_in_source);
    };
    const std::vector<Diagnostic>& diagnostics = run.report.diagnostics;
    if (!std::ranges::all_of(diagnostics, is_about_source) || (diagnostics.empty() && !run.report.text.empty())) {
        return false;
    }
    if (!run.succeeded()) {
        return !diagnostics.empty();
    }
    const std::string& root = compiler_.builder.world.root;
    return !header.holds_own_headers || root == "/" ||
           !contains(run.report.text + read_file(run.step.output), root + "/");
}

void Precompiler::note(const Strings& files, const Evidence& evidence) const {
    const World& world = compiler_.builder.world;
    if (!is_worthwhile(files, world)) {
        return;
    }
    // The compiler found a precompiled header of the user's, which may hold anything.
    const std::string& suffix = compiler_.tool.compiler->traits().precompiled_suffix;
    if (std::ranges::any_of(files, [&](const std::string& path) { return contains(path + "/", suffix + "/"); })) {
        return;
    }
    // If the headers changed since last time, the user is editing them, so only those of libraries are taken.
    const bool is_editing = !changes_.empty();
    const auto is_own = [](const Line& line) { return line.include.quoted; };
    const auto end = is_editing ? std::ranges::find_if(lines_, is_own) : lines_.end();
    Evidence headers;
    for (const FileFact& fact : evidence.files) {
        const bool is_left_out = fact.path == compiler_.unit.source.name || (is_editing && !is_absolute(fact.path));
        if (!is_left_out && fact.path != compiler_.job.source && std::ranges::binary_search(files, fact.path)) {
            headers.files.push_back(fact);
        }
    }
    const SeenIncludes seen{static_cast<std::size_t>(end - lines_.begin()), now()};
    compiler_.builder.cache.keep(id_, world, {{to_bytes(seen)}, std::move(headers)});
}

void Precompiler::give_up() {
    seen_record_->payload = to_bytes(SeenIncludes{});
    compiler_.builder.cache.keep(id_, compiler_.builder.world, *seen_record_);
}

} // namespace kbuild
