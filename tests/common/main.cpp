// Runs the tests, and ends with "N passed, N failed, N skipped". A test that lacks a tool counts as skipped,
// even if it ran in part, and has a line for each thing that it lacked.
#define DOCTEST_CONFIG_IMPLEMENT
#include "sandbox.hpp"

#include <cstdio>
#include <mutex>
#include <set>

namespace {

std::mutex skip_mutex;
std::set<std::string> skip_reasons;

class Tally : public doctest::IReporter {
public:
    explicit Tally(const doctest::ContextOptions& /*options*/) {}

    void test_case_start(const doctest::TestCaseData& test) override {
        name_ = test.m_name;
        skip_reasons.clear();
    }
    void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
        const bool skipped = stats.testCaseSuccess && !skip_reasons.empty();
        const bool idle = !skipped && stats.numAssertsCurrentTest == 0;
        if (skipped) {
            for (const std::string& reason : skip_reasons) {
                std::printf("skipped: %s: %s\n", name_.c_str(), reason.c_str());
            }
        } else if (idle) {
            std::printf("FAILED: %s: it asserts nothing\n", name_.c_str());
        }
        ++(skipped ? skipped_ : stats.testCaseSuccess && !idle ? passed_ : failed);
    }
    void test_run_end(const doctest::TestRunStats& /*stats*/) override {
        summary = std::to_string(passed_) + " passed, " + std::to_string(failed) + " failed, " +
                  std::to_string(skipped_) + " skipped\n";
    }

    void report_query(const doctest::QueryData& /*data*/) override {}
    void test_run_start() override {}
    void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
    void test_case_exception(const doctest::TestCaseException& /*error*/) override {}
    void subcase_start(const doctest::SubcaseSignature& /*signature*/) override {}
    void subcase_end() override {}
    void log_assert(const doctest::AssertData& /*data*/) override {}
    void log_message(const doctest::MessageData& /*data*/) override {}
    void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}

    static inline std::string summary;
    static inline int failed = 0;

private:
    std::string name_;
    int passed_ = 0;
    int skipped_ = 0;
};

} // namespace

DOCTEST_REGISTER_LISTENER("tally", 1, Tally);

void kbuild::test::skip(const std::string& reason) {
    const std::lock_guard guard(skip_mutex);
    skip_reasons.insert(reason);
}

int main(int count, char** words) {
    const int status = doctest::Context(count, words).run();
    std::fputs(Tally::summary.c_str(), stdout);
    return status != 0 || Tally::failed > 0 ? 1 : 0;
}
