#include "build/context.hpp"

#include "build/traced_scripts.hpp"
#include "config/secrets.hpp"
#include "support/embedded.hpp"
#include "support/serial.hpp"

namespace kbuild {
namespace {

std::string cache_folder_of(const Workshop& workshop) {
    const ReadVariable variable = [&](const std::string& name) { return workshop.variables.get(name); };
    const std::optional<TomlValue> chosen = workshop.profile.demanded("cache.dir", variable);
    return chosen ? workshop.profile.path(*chosen, variable) : host::cache_folder(workshop.variables);
}

Strings tiers_of(const Workshop& workshop) {
    const ReadVariable variable = [&](const std::string& name) { return workshop.variables.get(name); };
    TomlValue list = workshop.profile.demanded("cache.read_only", variable).value_or(TomlValue{});
    for (const std::string& text : split(list.text, std::string(1, host::list_separator()))) {
        list.items.push_back({.text = text, .base = is_absolute(text) ? "" : working_folder()});
    }
    Strings paths;
    for (const TomlValue& item : list.items) {
        paths.push_back(workshop.profile.path(item, variable));
    }
    return paths;
}

} // namespace

Workshop::Workshop(Options given)
    : options(std::move(given)), variables(options.environment), profile(options, variables) {
    if (const TomlValue* size = profile.user().find("cache.max_size")) {
        parse_size(*size);
    }
}

unsigned Workshop::jobs() const {
    std::call_once(jobs_known_, [&] {
        const auto chosen = profile.demanded("jobs", [&](const std::string& name) { return variables.get(name); });
        const long long number = options.jobs > 0 ? options.jobs : chosen ? leading_number(chosen->text) : 0;
        jobs_ = number > 0 ? static_cast<unsigned>(std::min(number, 1024LL)) : host::affordable_jobs();
    });
    return jobs_;
}

void Workshop::tell(Event::Type type, const std::string& text) const {
    if (options.on_event) {
        const std::lock_guard guard(telling_);
        if (type != Event::Type::note || noted_.insert(text).second) {
            options.on_event({type, text});
        }
    }
}

void Workshop::tell(const Spec& obtained) const {
    if (options.on_module) {
        const std::lock_guard guard(telling_);
        options.on_module(obtained);
    }
}

Context::Context(const Workshop& shared, Cancel cancel, std::string root, std::function<std::string()> gpus)
    : workshop(shared), cache({cache_folder_of(shared), shared.profile.user().is_true("cache.trusted"),
                               tiers_of(shared), host::temporary_folders(shared.variables),
                               [&shared](const std::string& text) { shared.tell(Event::Type::note, text); },
                               [&shared](const std::string& text) { shared.tell(Event::Type::progress, text); },
                               [this] { check_cancel(); }},
                              shared.digests),
      world{std::move(root), [this](const std::string& name) { return value(name); },
            [this](const std::string& path, const Stamp& stamp) { return cache.digest(path, stamp); }},
      cancel_(std::move(cancel)), gpus_(std::move(gpus)) {}

std::string Context::value(const std::string& name) const {
    if (name.starts_with('$')) {
        return workshop.variables.get(name.substr(1));
    }
    if (name.starts_with('[')) {
        return workshop.profile.fingerprint(name.substr(1, name.size() - 2));
    }
    if (name.starts_with('@')) {
        return std::to_string(stamp_of(world.locate(name.substr(1))).modified);
    }
    if (name == "processor") {
        return host::processor().identity;
    }
    if (name == "GPU") {
        return gpus_ ? gpus_() : "";
    }
    if (name == "module's folder") {
        return world.root;
    }
    if (name == "working folder") {
        return working_folder();
    }
    if (name == "date") {
        return host::day_of(now());
    }
    if (name == "profile") {
        // One who may not compile must not hand its failure to one who may.
        return workshop.profile.user().str() + (workshop.options.no_compile ? " without compiling" : "");
    }
    if (name == "environment") {
        return to_bytes(workshop.variables.all());
    }
    if (name == observing_setting) {
        return workshop.profile.user().text_at("cache.observe", "true");
    }
    if (name == name_of_host) {
        return host::name();
    }
    if (name == list_of_variables) {
        Strings names;
        for (const auto& [variable, text] : workshop.variables.all()) {
            if (!text.empty() && !is_withheld_variable(variable)) {
                names.push_back(variable);
            }
        }
        return join(names, "=");
    }
    // What the embedding program registered.
    Strings names;
    for (const auto& compiler : workshop.options.compilers) {
        names.push_back(compiler->traits().name);
    }
    return to_bytes(names, workshop.options.libraries);
}

ReadVariable Context::variables() const {
    return [this](const std::string& name) { return workshop.variables.get(name); };
}

std::optional<TomlValue> Context::demanded(const std::string& key, Observer& observer) const {
    observer.value("[" + key.substr(0, key.find('.')) + "]");
    observer.value("[variables]");
    return workshop.profile.demanded(key, variables_of(observer));
}

std::optional<TomlValue> Context::setting(const std::string& key, Observer& observer) const {
    std::optional<TomlValue> node = demanded(key, observer);
    return node ? node : workshop.profile.get(key, variables());
}

Strings Context::setting_list(const std::string& key, Observer& observer) const {
    Strings texts;
    const TomlValue list = setting(key, observer).value_or(TomlValue{});
    for (const TomlValue& item : list.items) {
        if (const std::optional<std::string> text = workshop.profile.try_expand(item.text, variables_of(observer))) {
            texts.push_back(*text);
        }
    }
    return texts;
}

void Context::check_cancel() const {
    if (cancel_.requested() || workshop.options.cancel.requested()) {
        throw Error(Fault::cancelled, "cancelled");
    }
}

void Context::begin_step(const std::string& action) {
    if (workshop.options.no_compile) {
        throw Error(Fault::failure, "it needs " + action);
    }
    workshop.tell(Event::Type::progress, action);
    ++steps_run;
}

std::uint64_t Context::cache_limit() const {
    return parse_size(workshop.profile.get("cache.max_size", variables()).value());
}

Store Context::store_for(const Compiler& compiler) {
    const Store& usual = cache.writable();
    if (!compiler.traits().plain_work || is_plain(real_path(usual.folder()) + usual.folder(), "./-")) {
        return usual;
    }
    Store plain = cache.private_store(true);
    plain.collect_leftovers();
    return plain;
}

std::string Context::worker() {
    std::call_once(worker_ready_, [&] {
        const auto unpack_worker = [&](Observer&) { return CachedValue{"", cache.publish(worker_bytes(), ".worker")}; };
        worker_ = cache.remember(digest_of("worker"), World{"", world.value}, unpack_worker).blob.path;
    });
    return worker_;
}

const std::string& Context::tracer() {
    std::call_once(tracer_ready_, [&] {
        const Tree files{{"kbuild-tracer.so", std::string(tracer_bytes())}};
        // The loader splits its list of libraries to preload at spaces and colons, and expands dollars in it.
        const bool is_usable = cache.writable().top().find_first_of(" :$") == std::string::npos;
        const Store store = is_usable ? cache.writable() : cache.private_store(true);
        tracer_ = path_in(store.tree(files), files.begin()->first);
    });
    return tracer_;
}

bool Context::find_worker(Command& command) {
    const bool is_worker = command.argv.front() == worker_program;
    if (is_worker) {
        command.argv.front() = worker();
    }
    return is_worker;
}

void lay_out(const Step& step) {
    for (const auto& [path, text] : step.files) {
        make_folders(parent_of(path));
        write_file(path, text);
    }
    for (const auto& [path, target] : step.links) {
        make_link(path, target);
    }
}

Output Context::run(Command command, Supervision supervision, const AdjustEnvironment& adjust) {
    Environment environment = workshop.variables.all();
    for (const auto& [name, text] : command.environment) {
        if (text.empty()) {
            environment.erase(name);
        } else {
            environment[name] = text;
        }
    }
    const bool is_worker = find_worker(command);
    // A wrapper, a launcher or a probe might print its environment, or send it on. The suite's checks build modules.
    std::erase_if(environment, [&](const auto& entry) {
        return is_secret_variable(entry.first) && !(is_worker && command.argv.at(1) == "check");
    });
    if (!is_worker) {
        // What the host has preloaded, such as a sanitizer's runtime, is not meant for compilers.
        environment.erase("LD_PRELOAD");
    }
    if (adjust) {
        adjust(environment);
    }
    workshop.tell(Event::Type::command, to_shell(command));
    command.environment = std::move(environment);
    command.environment["KBUILD_WORKER_ID"] = build_id();
    supervision.cancelled = [this] { return cancel_.requested() || workshop.options.cancel.requested(); };

    std::optional<Output> output = run_process(command, supervision);
    // A thread that forked while the worker was being written keeps it busy until that child's own exec.
    for (const Time patience = now() + second;
         is_worker && output && contains(output->err, "Text file busy") && now() < patience;) {
        output = run_process(command, supervision);
    }
    if (output) {
        return std::move(*output);
    }

    const Work work = cache.writable().work();
    const std::string result = work.path() + "/result";
    Command relay{{worker(), "relay", result, command.folder}, "", command.environment};
    append(relay.argv, command.argv);
    supervision.needs_status = false;
    output = run_process(relay, supervision).value();
    const Strings numbers = split(try_read(result).value_or("1 0"), " ");
    output->status = static_cast<int>(leading_number(numbers.front()));
    output->signal = static_cast<int>(leading_number(numbers.back()));
    return std::move(*output);
}

Output Context::run(const Step& step, const std::string& work, Time limit, const AdjustEnvironment& adjust) {
    lay_out(step);
    Command command = step.command;
    for (const char* name : {"TMPDIR", "TMP", "TEMP"}) {
        command.environment.emplace(name, work);
    }
    const std::shared_ptr<void> slot = workshop.slots.take(workshop.jobs(), [this] { check_cancel(); });
    Supervision supervision;
    if (limit > 0) {
        supervision.deadline = [end = now() + limit] { return end; };
    }
    Output output = run(std::move(command), std::move(supervision), adjust);
    for (const std::string& path : step.side_outputs) {
        if (std::optional<std::string> text = try_read(path)) {
            output.files[path] = std::move(*text);
        }
    }
    return output;
}

} // namespace kbuild
