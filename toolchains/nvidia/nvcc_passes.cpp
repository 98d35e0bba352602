// For each architecture nvcc preprocesses the source, compiles it with cicc and assembles it with ptxas. For the host
// it preprocesses the source, and cudafe++ takes the device code out. fatbinary packs the device code, and the host
// compiler compiles the rest with it. Every command here is nvcc's own, with its files in another folder.
#include "toolchains/nvidia/nvcc_passes.hpp"

#include "toolchains/formats/output.hpp"
#include "toolchains/nvidia/listed_command.hpp"
#include "toolchains/nvidia/nvcc_host_passes.hpp"
#include "toolchains/nvidia/nvcc_listing.hpp"

#include <set>

namespace kbuild {
namespace {

constexpr const char* makes_module_id = "--gen_module_id_file";
constexpr const char* names_module_id = "--module_id_file_name";

std::string word_after(const Strings& words, std::string_view option) {
    const auto found = std::ranges::find(words, option);
    if (words.end() - found < 2) {
        return "";
    }
    return found[1];
}

/// Gives the name of the file in the work folder that a word ends with. It is empty if there is none.
std::string work_file_in(std::string_view word) {
    return std::string(text_after(word, std::string(work_mark) + "/").value_or(""));
}

class PassPlanner {
public:
    PassPlanner(const Tool& tool, const Settings& host_settings, const CompileJob& job, const Step& step,
                NvccListing listing)
        : host_(tool.host.front()), host_settings_(host_settings), job_(job), work_(parent_of(step.output)),
          source_(job.source), commands_(std::move(listing.commands)), environment_(std::move(listing.variables)),
          folder_(marked(step.command.folder)) {
        environment_.insert(step.command.environment.begin(), step.command.environment.end());
        for (const auto& [path, text] : step.files) {
            own_files_[marked(path)] = marked(text);
        }
        for (Strings& words : commands_) {
            std::ranges::transform(words, words.begin(), [&](const std::string& word) { return marked(word); });
        }
        if (below(parent_of(parent_of(work_)), source_)) {
            source_ = name_of(source_);
        }
        result_.output = name_of(step.output);
        result_.warnings = std::move(listing.warnings);
    }

    Passes plan() {
        for (const Strings& words : commands_) {
            if (!add(words)) {
                return {};
            }
        }
        if (!made_.contains(result_.output)) {
            return {};
        }
        return std::move(result_);
    }

private:
    [[nodiscard]] std::string marked(const std::string& text) const { return replace_all(text, work_, work_mark); }

    /// Returns false if the command is not understood.
    bool add(const Strings& words) {
        const std::string program = name_of(words.front());
        const bool is_host = words.front() == host_.program;
        if (is_host && has(words, "-E")) {
            return add_preprocessor(words);
        }
        if (stem_.empty()) {
            return false;
        }
        if (is_host && has(words, "-c")) {
            return add_host_compiler(words);
        }
        if (program == "cudafe++") {
            return add_host_front_end(words);
        }
        if (program == "cicc") {
            return add_device_compiler(words);
        }
        if (program == "ptxas") {
            const std::string arch(text_before(text_after(join(words, " "), "-arch=").value_or(""), " "));
            return add_pass(listed(words), "assembling " + source_ + " for " + arch);
        }
        if (program == "fatbinary") {
            packer_ = words;
            return add_pass(listed(words, /*renames=*/false), "packing the device code of " + source_);
        }
        return false;
    }

    bool add_pass(const ListedCommand& command, const std::string& action) {
        result_.passes.push_back(command.as_pass(action));
        return !command.results.empty();
    }

    /// With several architectures, nvcc puts them in the names of files. A pass's record must not depend on that.
    [[nodiscard]] std::string plain_name(const std::string& name) const {
        if (name == result_.output) {
            return stem_ + suffix_of(name);
        }
        Strings parts = split(name.substr(std::min(stem_.size(), name.size())), ".");
        std::erase_if(parts, [](const std::string& part) {
            return part.starts_with("compute_") || part.starts_with("sm_") || part.starts_with("lto_");
        });
        return stem_ + "." + join(parts, ".");
    }

    [[nodiscard]] bool is_wanted(const std::string& name) const {
        const auto mentions = std::ranges::count_if(commands_, [&](const Strings& words) {
            return std::ranges::any_of(words, [&](const std::string& word) { return work_file_in(word) == name; });
        });
        return mentions > 1 || name == result_.output || name == host_files_.stub || name == host_files_.embedding;
    }

    /// A file that no earlier command named is an output. Only the preprocessor is shown the source.
    ListedCommand listed(Strings words, bool renames = true) {
        ListedCommand result{.is_worth_caching = renames};
        for (std::size_t at = 1; at < words.size(); ++at) {
            std::string& word = words[at];
            const std::string name = work_file_in(word);
            if (words[at - 1].starts_with("--orig_src_")) {
                word = replace_all(word, work_mark, ""); // These only name the source, and must be alike in all passes.
            } else if (words[at - 1] == "--stub_file_name" && name.empty()) {
                word = plain_name(word);
            } else if (word.starts_with('@')) {
                std::ranges::copy_if(own_files_, std::inserter(result.files, result.files.end()),
                                     [](const auto& file) { return file.first.ends_with("-arguments"); });
            } else if (!name.empty() && !own_files_.contains(word)) {
                const std::string file = renames ? plain_name(name) : name;
                word.replace(word.size() - name.size(), name.size(), file);
                if (!made_.insert(name).second) {
                    result.inputs[name] = file;
                } else if (is_wanted(name)) {
                    result.results[name] = file;
                }
            }
        }
        const std::string folder = folder_.starts_with(work_mark) ? work_mark : folder_;
        result.command = {.argv = std::move(words), .folder = folder, .environment = environment_};
        return result;
    }

    bool add_preprocessor(const Strings& words) {
        const std::string output = work_file_in(word_after(words, "-o"));
        if (words.size() < 4 || output.empty()) {
            return false;
        }
        const std::string source = name_of(words[words.size() - 3]);
        stem_ = source.substr(0, source.rfind('.'));
        ListedCommand command = listed(words);
        command.files = own_files_;
        command.command.folder = folder_;
        command.is_worth_caching = false;
        std::string target = "the host";
        if (const auto number = text_after(join(words, " "), "-D__CUDA_ARCH__=")) {
            target = "compute_" + std::to_string(leading_number(*number) / 10);
        }
        return output.starts_with(stem_ + ".") && add_pass(command, "preprocessing " + source_ + " for " + target);
    }

    bool add_host_front_end(const Strings& words) {
        host_files_.preprocessed = work_file_in(words.back());
        host_files_.main = work_file_in(word_after(words, "--gen_c_file_name"));
        host_files_.stub = word_after(words, "--stub_file_name");
        return add_pass(listed(words), "separating the host code of " + source_);
    }

    /// cicc would wait for another pass to name the source's private symbols. It nearly always chooses the same name
    /// when it is left to itself, so it starts at once, and runs again only if the two differ.
    bool add_device_compiler(const Strings& words) {
        if (!host_files_.main.empty()) {
            host_files_.embedding = word_after(words, "--include_file_name");
        }
        const std::string action = "compiling the device code of " + source_ + " for " + word_after(words, "-arch");
        const std::string id = work_file_in(word_after(words, names_module_id));
        ListedCommand real = listed(words);
        const std::string code = work_file_in(word_after(words, "-o"));
        if (job_.product == Product::device_image && result_.side_outputs.empty() && real.results.contains(code)) {
            result_.side_outputs.push_back(code);
        }
        if (id.empty() || real.results.empty()) {
            return false;
        }
        if (has(words, makes_module_id)) {
            real.results[id] = plain_name(id);
            return add_pass(real, action);
        }

        const std::string guess = "guess " + std::to_string(result_.passes.size()) + " ";
        ListedCommand early = real;
        Strings& argv = early.command.argv;
        argv.insert(std::ranges::find(argv, names_module_id), makes_module_id);
        early.inputs.erase(id);
        early.results = {{guess + id, plain_name(id)}};
        for (const auto& [name, file] : real.results) {
            early.results[guess + name] = file;
        }
        add_pass(early, action);

        Pass again = real.as_pass(action + " again");
        append(again.needs, result_.passes.back().gives);
        again.repeats_previous = true;
        again.work = [real, guess, id](const PassInputs& given) -> PassWork {
            if (given.at(guess + id) != given.at(id)) {
                return real.with(given);
            }
            PassFiles results;
            for (const auto& [name, file] : real.results) {
                results[name] = given.at(guess + name);
            }
            return results;
        };
        result_.passes.push_back(std::move(again));
        return real.inputs.contains(id);
    }

    bool add_host_compiler(const Strings& words) {
        if (!made_.contains(host_files_.stub) || !made_.contains(host_files_.embedding)) {
            return false;
        }
        const std::string action = "compiling the host code of " + source_;
        ListedCommand whole = listed(words);
        const Command as_listed{.argv = words, .environment = environment_};
        const std::optional<HostCompile> compile = host_compile_for(host_, host_settings_, job_, as_listed);
        if (!compile) {
            whole.inputs[host_files_.stub] = plain_name(host_files_.stub);
            whole.inputs[host_files_.embedding] = host_files_.embedding;
            return add_pass(whole, action);
        }
        HostPassFiles names = host_files_;
        names.empty_embedding = "empty " + names.embedding;
        names.assembly = stem_ + ".s";
        add_empty_embedding(names);
        result_.passes.push_back({.action = action,
                                  .needs = {names.preprocessed, names.main, names.stub, names.empty_embedding},
                                  .gives = {names.assembly},
                                  .work = [compile = *compile, names, stem = stem_](const PassInputs& given) {
                                      return with_host_files(compile, names, given, stem);
                                  }});
        add_assembler(std::move(whole), names);
        return true;
    }

    void add_empty_embedding(const HostPassFiles& names) {
        Strings words = packer_;
        std::erase_if(
            words, [](const std::string& word) { return word.starts_with("--image") || word.starts_with("--create"); });
        ListedCommand command = listed(words, /*renames=*/false);
        command.inputs.clear();
        command.results = {{names.empty_embedding, names.embedding}};
        add_pass(command, "preparing the host code of " + source_);
        result_.passes.back().is_drivers_own = false;
    }

    void add_assembler(ListedCommand command, const HostPassFiles& names) {
        Strings& argv = command.command.argv;
        const auto source = argv.end() - 3;
        *source = path_in(work_mark, names.assembly);
        argv.insert(source, {"-x", "assembler"});
        command.inputs.clear();
        command.is_worth_caching = false;
        Pass pass = command.as_pass("joining the host and device code of " + source_);
        pass.needs = {names.assembly, names.embedding, names.empty_embedding};
        pass.is_drivers_own = false;
        pass.work = [command, names](const PassInputs& given) -> PassWork {
            std::optional<std::string> assembly = whole_assembly(names, given);
            if (!assembly) {
                return NotUnderstood{};
            }
            ListedCommand filled = command;
            filled.files[path_in(work_mark, names.assembly)] = std::move(*assembly);
            return filled.with(given);
        };
        result_.passes.push_back(std::move(pass));
    }

    const Tool& host_;
    const Settings& host_settings_;
    const CompileJob& job_;
    const std::string work_;
    std::string source_; ///< As the user knows it.
    std::vector<Strings> commands_;
    Environment environment_;
    const std::string folder_;
    PassFiles own_files_;

    std::string stem_; ///< The names of nvcc's files start with it.
    std::set<std::string> made_;
    HostPassFiles host_files_;
    Strings packer_;
    Passes result_;
};

} // namespace

Passes nvcc_passes(const Tool& tool, const Settings& host_settings, const CompileJob& job, const Step& listing,
                   const Output& output) {
    std::optional<NvccListing> parsed = parse_nvcc_listing(output.out + output.err);
    if (!parsed) {
        return {};
    }
    return PassPlanner(tool, host_settings, job, listing, std::move(*parsed)).plan();
}

} // namespace kbuild
